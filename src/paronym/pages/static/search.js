// Search over item names, by exact match, abbreviation, prefix and substring, with a bigram Dice fallback.

const MAX_SUGGESTIONS = 50,
  MAX_FUZZY_SUGGESTIONS = 8;

// `transliterations` maps the letters that have no Unicode decomposition, such as Ø.
function createSearch(items, transliterations) {
  const tokenizeText = (text) =>
    text
      .normalize("NFKD")
      .toUpperCase()
      .replace(/[^\0-~]/gu, (letter) => transliterations[letter] ?? letter)
      .replace(/\p{M}/gu, "")
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const extractBigrams = (key) =>
    new Set([...` ${key}`].map((letter, index, characters) => letter + (characters[index + 1] ?? " ")));
  let entries;

  // ST abbreviates SAINT: it is a subsequence with the same first letter.
  function isAbbreviation(abbreviation, word) {
    let offset = 0;
    return (
      abbreviation[0] === word?.[0] && [...abbreviation].every((letter) => (offset = word.indexOf(letter, offset) + 1))
    );
  }

  // A lower rank is better, and -1 means no match. Spaces and punctuation are ignored.
  function rankEntry(entry, query, words, key) {
    const matchesWordsAt = (start) =>
      words.every(
        (word, index) =>
          entry.words[start + index]?.startsWith(word) ||
          (word.length < 4 && isAbbreviation(word, entry.words[start + index])),
      );
    if (entry.item.name === query) return 0;
    if (!key) return entry.item.name.includes(query.trim()) ? 4 : -1;
    if (entry.key === key) return 1;
    if (
      words.length > 1 &&
      words.length === entry.words.length &&
      words.at(-1) === entry.words.at(-1) &&
      matchesWordsAt(0)
    )
      return 2;
    if (entry.key.startsWith(key)) return 3;
    if (entry.key.includes(key)) return 4;
    return words.length > 1 && entry.words.some((_, start) => matchesWordsAt(start)) ? 5 : -1;
  }

  function findFuzzyMatches(key) {
    const queryBigrams = extractBigrams(key);
    const computeDice = (entry) =>
      (2 * [...(entry.bigrams ??= extractBigrams(entry.key))].filter((bigram) => queryBigrams.has(bigram)).length) /
      (queryBigrams.size + entry.bigrams.size);
    return entries
      .map((entry) => [computeDice(entry), entry.item])
      .filter(([similarity]) => similarity >= 0.5)
      .sort((a, b) => b[0] - a[0])
      .slice(0, MAX_FUZZY_SUGGESTIONS)
      .map(([, item]) => item);
  }

  // Returns the suggestions and a status text. Exact matches are exempt from MAX_SUGGESTIONS.
  return (query) => {
    entries ??= items
      .map((item) => ({ item, words: tokenizeText(item.name) }))
      .map((entry) => ({ ...entry, key: entry.words.join("") }));
    const words = tokenizeText(query),
      key = words.join("");
    const matches = entries
      .map((entry) => [rankEntry(entry, query, words, key), entry.item])
      .filter(([rank]) => rank >= 0);
    if (!matches.length) {
      const suggestions = findFuzzyMatches(key);
      return {
        suggestions,
        hasExactMatch: false,
        statusText: suggestions.length ? "Not found as typed. The closest:" : "No such name.",
      };
    }
    matches.sort((a, b) => a[0] - b[0]);
    const suggestions = matches.filter(([rank], index) => rank < 2 || index < MAX_SUGGESTIONS).map(([, item]) => item);
    const statusText =
      matches.length > suggestions.length
        ? `${suggestions.length} of ${matches.length.toLocaleString("en")}. Keep typing to see the others.`
        : "";
    return { suggestions, hasExactMatch: matches[0][0] < 2, statusText };
  };
}
