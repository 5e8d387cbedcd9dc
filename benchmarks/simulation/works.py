"""Songs, films and books; versions, covers, sequels, volumes and remakes are distinct entities."""

import re
from collections.abc import Iterator

from simulation import variations
from simulation.assembly import Column, Record, Sampler, Scenario, create_simulators
from simulation.variations import change_case, misspell_word, reformat_person, split_terms
from simulation.vocabulary import ROMAN_NUMERALS, Vocabulary

TITLE_TEMPLATES = split_terms("""{noun}, The {noun}, {phrase}, The {phrase}, {noun} of the {other}, {noun} and {other},
    The {noun} of {town}, {name}'s {noun}, A {noun} for {name}, {phrase} in {town}, No {noun} Without {other},
    My {phrase}, Don't Call It {noun}, When the {noun} Is Gone, {name}, Last {noun} to {town}, You're My {noun}""")
SONG_VERSIONS = split_terms("Live, Remix, Acoustic, Demo, Instrumental, Extended Mix")
GENRES = split_terms("Drama, Comedy, Thriller, Romance, Fantasy, Crime, History, Science Fiction")

respell_title = variations.create_substitution(
    "and=&, Part=Pt., Volume=Vol., II=2, III=3, IV=4, Don't=Dont, You're=Youre, feat.=ft., feat.=featuring"
)
TITLE_EDITS = [(0.3, respell_title), (0.2, misspell_word), (0.2, variations.strip_punctuation), (0.2, change_case)]


def _draw_title(words: Vocabulary, rng: Sampler) -> str:
    noun, other = rng.sample(words.nouns, 2)
    town, name = rng.choice(words.town_names), rng.choice(words.given_names)
    return rng.choice(TITLE_TEMPLATES).format(noun=noun, other=other, phrase=words.draw_phrase(), town=town, name=name)


def _move_article(text: str, rng: Sampler) -> str:
    return variations.toggle_article(text, rng) if text.startswith("The ") else text


def _shift_year(year: str, rng: Sampler) -> str:
    return str(int(year) + rng.choice([-1, 1]))


def _generate_songs(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    def draw_artist() -> str:
        return rng.choice([words.draw_person(), f"The {words.draw_phrase()} Band", words.draw_invented_word()])

    def create_song(title: str, release: Record, track_number: int) -> Record:
        seconds = rng.randrange(110, 420)
        song = {"key": title + release["artist"], "title": title, "track": str(track_number), "seconds": str(seconds)}
        return release | song | {"duration": f"{seconds // 60}:{seconds % 60:02}"}

    artists = [draw_artist() for _ in range(2 + rng.entity_count // rng.choice([3, 15, 60]))]
    while True:
        year = rng.randrange(1960, 2018)
        release = {"artist": rng.choice(artists), "album": _draw_title(words, rng), "year": str(year)}
        for track_number in range(1, rng.choice([1, 1, 4, 12]) + 1):
            title = _draw_title(words, rng)
            yield create_song(title, release, track_number)
            for version in rng.sample(SONG_VERSIONS, rng.draw_family_size(4) - 1):
                later_release = release | {"album": _draw_title(words, rng), "year": str(year + rng.randrange(8))}
                if rng.draw_boolean(0.3):  # a cover
                    yield create_song(title, later_release | {"artist": draw_artist()}, rng.randint(1, 12))
                else:
                    yield create_song(f"{title} ({version})", rng.choice([release, later_release]), rng.randint(13, 20))


def build_songs(rng: Sampler) -> Scenario:
    words = Vocabulary(rng, "en_US en_US en_GB es_ES")
    dirty_cell_rate = rng.choice([0, 0.1, 0.3])

    def corrupt_song(song: Record) -> Record:
        title, artist, album = song["title"], song["artist"], song["album"]
        if rng.draw_noise(0.4):
            title = re.sub(r" \((.*)\)$", rng.choice([r" - \1", r" [\1]", r" (\1 Version)"]), title)
        if "(" not in song["title"] and rng.draw_noise(0.15):
            title += rng.choice([" [Explicit]", " (Album Version)"])
        title = rng.apply_edits(title, *TITLE_EDITS)
        artist = rng.apply_edits(artist, (0.4, _move_article), (0.1, misspell_word), (0.15, change_case))
        if rng.draw_noise(0.06):
            artist += f" feat. {words.draw_person()}"
        if rng.draw_noise(dirty_cell_rate):
            title, artist = f"{artist} - {title}", None
        elif rng.draw_noise(dirty_cell_rate):
            title = f"{int(song['track']):02} - {title}"
        if rng.draw_noise(0.2):
            album = rng.choice([f"{album} (Deluxe Edition)", f"{album} ({song['year']})", "Greatest Hits"])
        seconds = int(song["seconds"]) + rng.choice([0, 0, 0, -1, 1, 2, -3])
        duration = str(seconds) if rng.draw_noise(dirty_cell_rate) else f"{seconds // 60}:{seconds % 60:02}"
        record = {"title": title, "artist": artist, "album": rng.apply_edits(album, *TITLE_EDITS), "duration": duration}
        track = str(rng.randint(1, 20)) if album == "Greatest Hits" else song["track"].zfill(rng.choice([1, 1, 2]))
        return record | {"year": rng.apply_edits(song["year"], (0.1, _shift_year)), "track": track}

    columns = [Column("title song track_name name"), Column("artist performer artist_name")]
    columns += [Column("album release", 0.8, 0.3), Column("year released", 0.7, 0.4)]
    columns += [Column("duration length time", 0.6, 0.3), Column("track track_number", 0.4, 0.3)]
    return Scenario(_generate_songs(words, rng), corrupt_song, columns)


def _generate_series(sequel_templates: list[str], words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    """Yield films or books: series, works of one creator, and homonyms by other creators."""
    creators = [words.draw_person() for _ in range(2 + rng.entity_count // rng.choice([1, 4, 12]))]
    publishers = [f"{words.draw_surname()} {rng.choice(['Press', 'Books', '& Sons'])}" for _ in range(30)]
    while True:
        stem, creator, year = _draw_title(words, rng), rng.choice(creators), rng.randrange(1935, 2012)
        template, is_remake = rng.choice(sequel_templates), rng.draw_boolean(0.25)
        shared = {"genre": rng.choice(GENRES), "publisher": rng.choice(publishers)}
        for index in range(rng.draw_family_size(3 if is_remake else 7)):
            title = stem
            if index and is_remake:
                creator, year = words.draw_person(), year - rng.randrange(8, 20)
            elif index:
                numbering = {"number": index + 1, "numeral": ROMAN_NUMERALS[index], "phrase": words.draw_phrase()}
                title, year = template.format(stem, **numbering), year + rng.randrange(3)
            # A subtitle is optional only where it does not tell siblings apart.
            subtitle = f": {_draw_title(words, rng)}" if ":" not in template and rng.draw_boolean(0.25) else ""
            yield shared | {
                "key": title + creator,
                "title": title + subtitle,
                "short_title": title,
                "creator": creator,
                "year": str(year),
                "minutes": str(rng.randrange(78, 170)),
                "pages": str(rng.randrange(120, 800)),
                "isbn": f"978-{rng.randrange(2)}-{rng.randrange(10**8):08}-{rng.randrange(10)}",
            }


def _corrupt_work(work: Record, format_labels: list[str], rng: Sampler) -> Record:
    title = rng.apply_edits(work["short_title" if rng.draw_noise(0.45) else "title"], (0.4, _move_article))
    if rng.draw_noise(0.2):
        title += f" ({rng.choice([work['year'], *format_labels])})"
    return {
        "title": rng.apply_edits(title, *TITLE_EDITS),
        "creator": rng.apply_edits(work["creator"], (0.35, reformat_person), (0.08, misspell_word)),
        "year": rng.apply_edits(work["year"], (0.12, _shift_year)),
        "minutes": str(int(work["minutes"]) + rng.choice([0, 0, 0, 1, -1, 4])),
        "pages": str(int(work["pages"]) + rng.choice([0, 0, 0, 2, -8, 16])),
        "genre": rng.choice(GENRES) if rng.draw_noise(0.15) else work["genre"],
        "publisher": work["publisher"].rpartition(" ")[0].rstrip(" &") if rng.draw_noise(0.3) else work["publisher"],
        "isbn": rng.apply_edits(work["isbn"], (0.5, variations.change_separators)),
    }


def build_films(rng: Sampler) -> Scenario:
    templates = ["{} {number}", "{} {numeral}", "{} Part {numeral}", "{}: The {phrase}"]
    films = _generate_series(templates, Vocabulary(rng, "en_US en_GB fr_FR"), rng)
    has_director = rng.draw_boolean(0.7)
    if not has_director:  # homonyms are then distinguishable only by a distant year
        films = _skip_close_homonyms(films)
    columns = [Column("title film movie_title name"), Column("year release_year", 1, 0.2 * has_director)]
    columns += [Column("director directed_by", has_director, 0.1, "creator"), Column("minutes runtime", 0.5, 0.3)]
    columns += [Column("genre category", 0.4, 0.2)]
    return Scenario(films, lambda film: _corrupt_work(film, ["DVD", "Blu-ray", "Widescreen"], rng), columns)


def _skip_close_homonyms(films: Iterator[Record]) -> Iterator[Record]:
    years_by_title = {}
    for film in films:
        years = years_by_title.setdefault(film["short_title"].removeprefix("The "), [])
        if all(abs(int(film["year"]) - year) > 5 for year in years):
            years.append(int(film["year"]))
            yield film


def build_books(rng: Sampler) -> Scenario:
    templates = ["{}, Volume {number}", "{}, Volume {numeral}", "{} (Book {number})", "{} and the {phrase}"]
    books = _generate_series(templates, Vocabulary(rng, "en_US en_GB de_DE"), rng)
    columns = [
        Column("title book_title name"),
        Column("author authors", field="creator"),
        Column("year published", 0.7, 0.3),
    ]
    columns += [Column("publisher imprint", 0.5, 0.3), Column("pages page_count", 0.3, 0.3), Column("isbn", 0.25, 0.7)]
    return Scenario(books, lambda book: _corrupt_work(book, ["Paperback", "Hardcover", "Unabridged"], rng), columns)


SIMULATORS = create_simulators(songs=build_songs, films=build_films, books=build_books)
