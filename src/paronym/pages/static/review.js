// The page for labeling pairs. Answers are appended to a history in localStorage, and undo removes the last.
// The history is keyed by row indices, so it stays valid when the page is regenerated with other options.

const MAX_BAR_BITS = 12; // Evidence bars are clipped at this magnitude.

function initReview(root, { id, header, csvColumnCount, tables, columns, pairs }) {
  const $ = (selector) => root.querySelector(selector);
  const storageKey = `paronym review ${id}`,
    getPairKey = (pair) => `${pair.a},${pair.b}`;
  const indexByPairKey = new Map(pairs.map((pair, index) => [getPairKey(pair), index]));
  const state = { steps: [], pairIndex: 0 }; // A step has the pair key `rows`, the answer `same`, and the prior label `before`.

  // The history is reloaded before each change, as another tab may have appended to it.
  function updateState(applyChange) {
    const tryStorage = (action) => {
      try {
        action();
      } catch {
        $(".warning").hidden = false;
      }
    };
    let stored = null;
    tryStorage(() => (stored = $(".warning").hidden && JSON.parse(localStorage.getItem(storageKey))));
    if (stored) state.steps = stored.steps;
    applyChange(stored);
    tryStorage(() =>
      localStorage.setItem(
        storageKey,
        JSON.stringify({ steps: state.steps, rows: pairs[state.pairIndex] && getPairKey(pairs[state.pairIndex]) }),
      ),
    );
    renderState();
  }

  // An answer that has since been imported as a label is superseded by it, as the label file may have been corrected.
  const isOnPage = (step) => pairs[indexByPairKey.get(step.rows)]?.same === step.before;
  const getOffPageAnswers = () =>
    new Map(state.steps.filter((step) => !indexByPairKey.has(step.rows)).map((step) => [step.rows, step.same]));
  function getAnswers() {
    const answers = pairs.map((pair) => pair.same);
    for (const step of state.steps.filter(isOnPage)) answers[indexByPairKey.get(step.rows)] = step.same;
    return answers;
  }

  function findUnanswered(startIndex) {
    const next = getAnswers().indexOf(null, startIndex);
    return next < 0 ? pairs.length : next;
  }

  const recordAnswer = (same) =>
    state.pairIndex < pairs.length &&
    updateState(() => {
      state.steps.push({ rows: getPairKey(pairs[state.pairIndex]), same, before: pairs[state.pairIndex].same });
      state.pairIndex = findUnanswered(state.pairIndex);
    });
  const undoAnswer = () =>
    updateState(() => {
      const stepIndex = state.steps.findLastIndex(isOnPage);
      if (stepIndex >= 0) state.pairIndex = indexByPairKey.get(state.steps.splice(stepIndex, 1)[0].rows);
    });
  const moveBy = (offset) =>
    updateState(() => (state.pairIndex = Math.min(Math.max(state.pairIndex + offset, 0), pairs.length)));

  function downloadLabels() {
    const lines = [
      ...getAnswers().flatMap((same, index) =>
        same === null ? [] : [[getPairKey(pairs[index]), same, pairs[index].with_copies, pairs[index].line].join()],
      ),
      ...[...getOffPageAnswers()].map(([rows, same]) => `${rows},${same},true${",".repeat(csvColumnCount - 4)}`),
    ];
    const file = new Blob(["\ufeff", [header, ...lines, ""].join("\n")], { type: "text/csv" }); // The BOM makes Excel read UTF-8.
    Object.assign(createElement("a", ""), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  }

  function renderValue(segments) {
    if (!segments.join("")) return createElement("div", "value detail", "(empty)");
    return createElement(
      "div",
      "value",
      ...segments.map((text, index) => (index % 2 && text ? createElement("mark", "", text) : text)),
    );
  }

  const formatBits = (bits) => `${bits < 0 ? "−" : "+"}${Math.abs(bits).toFixed(1)} bits`;

  function renderEvidence([level, bits]) {
    if (level === "null") return createElement("div", "evidence detail", "no evidence");
    // An earlier column has the joint evidence, as a latitude has for its longitude.
    if (level === null) return createElement("div", "evidence detail", "counted above");
    const bar = createElement("span", bits < 0 ? "bar against" : "bar");
    bar.style.width = `${Math.min(Math.abs(bits), MAX_BAR_BITS) * 4}px`;
    return createElement(
      "div",
      "evidence",
      bar,
      formatBits(bits),
      createElement("span", "detail", level),
    );
  }

  function renderPair(pair, same) {
    const percent = Math.round(100 * pair.probability);
    const probabilityText = pair.evidence
      ? `${percent > 99 ? "over 99" : percent < 1 ? "under 1" : percent}% likely to be the same`
      : "from an earlier review";
    const answerText = same === null ? "" : `. You marked it as ${same ? "the same" : "different"}`;
    const rows = [pair.a, pair.b].map((row, side) => `Row ${row}${tables.length ? ` of ${tables[side]}` : ""}`);
    $(".heading").textContent =
      `Pair ${(state.pairIndex + 1).toLocaleString("en")} of ${pairs.length.toLocaleString("en")}: ${probabilityText}${answerText}`;
    $(".fields").replaceChildren(
      createElement(
        "div",
        "field top",
        createElement("div", "column"),
        ...rows.map((row) => createElement("div", "row", row)),
        createElement("div", "evidence", pair.evidence ? "Evidence" : ""),
      ),
      ...columns.map((column, index) =>
        createElement(
          "div",
          "field",
          createElement("div", "column", column),
          ...pair.cells[index].map(renderValue),
          pair.evidence?.[index]
            ? renderEvidence(pair.evidence[index])
            : createElement("div", "evidence detail", pair.evidence ? "not compared" : ""),
        ),
      ),
    );
    const [reason, bits] = pair.adjustment ?? [];
    $(".adjustment").textContent = reason ? `Further evidence: ${formatBits(bits)} (${reason}).` : "";
    const duplicateCount = pair.with_copies ? pair.copies : 0;
    $(".copies").textContent = duplicateCount
      ? `Your answer also holds for ${formatCount(duplicateCount, "other row")} with the same values.`
      : "";
  }

  function renderState() {
    const answers = getAnswers(),
      pair = pairs[state.pairIndex];
    const [sameCount, differentCount, unansweredCount] = [true, false, null].map(
      (expected) => answers.filter((answer) => answer === expected).length,
    );
    $(".progress").textContent =
      `${sameCount} same, ${differentCount} different, ${unansweredCount.toLocaleString("en")} not answered, of ${formatCount(pairs.length, "pair")}.` +
      (getOffPageAnswers().size
        ? ` The download also has ${formatCount(getOffPageAnswers().size, "earlier answer")} to pairs that this page does not hold.`
        : "");
    if (pair) renderPair(pair, answers[state.pairIndex]);
    else {
      $(".heading").textContent = unansweredCount
        ? "That was the last pair."
        : "Every pair has an answer. Download them now.";
      const firstUnansweredButton = createButton(
        () => updateState(() => (state.pairIndex = findUnanswered(0))),
        "Go to the first that has no answer",
      );
      $(".fields").replaceChildren(...(unansweredCount ? [firstUnansweredButton] : []));
      $(".adjustment").textContent = $(".copies").textContent = "";
    }
    $(".pair").style.minHeight = `${Math.min($(".pair").offsetHeight, innerHeight / 2)}px`; // Avoids layout shift.
    $(".same").ariaPressed = answers[state.pairIndex] === true;
    $(".different").ariaPressed = answers[state.pairIndex] === false;
    // Uses aria-disabled, as `disabled` would remove the focus from a button that was just pressed.
    const disabled = {
      same: !pair,
      different: !pair,
      skip: !pair,
      back: !state.pairIndex,
      undo: !state.steps.some(isOnPage),
      download: !(sameCount + differentCount + getOffPageAnswers().size),
    };
    for (const [name, isDisabled] of Object.entries(disabled)) $(`.${name}`).ariaDisabled = isDisabled;
  }

  const actions = {
    same: () => recordAnswer(true),
    different: () => recordAnswer(false),
    undo: undoAnswer,
    back: () => moveBy(-1),
    skip: () => moveBy(1),
    download: downloadLabels,
  };
  function runAction(name) {
    actions[name]();
    if (name !== "download" && $(".pair").getBoundingClientRect().top < 0) $(".pair").scrollIntoView();
  }
  for (const name in actions) {
    $(`.${name}`).onclick = ({ currentTarget, detail, pointerType }) => {
      const isDoubleClick = pointerType === "mouse" && detail > 1 && currentTarget.matches(".answers *");
      if (currentTarget.ariaDisabled !== "true" && !isDoubleClick) runAction(name);
    };
  }
  const shortcuts = { s: "same", d: "different", u: "undo", arrowleft: "back", arrowright: "skip" };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(),
      isCommand = event.ctrlKey || event.metaKey;
    const name = isCommand ? key === "z" && "undo" : !event.altKey && shortcuts[key];
    if (!name || event.target.matches("input, .map")) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("arrow")) runAction(name); // Auto-repeat must not label unseen pairs.
  });
  addEventListener("storage", (event) => {
    if (event.key !== storageKey || !event.newValue) return;
    state.steps = JSON.parse(event.newValue).steps;
    renderState();
  });
  updateState(
    (stored) =>
      (state.pairIndex =
        pairs[indexByPairKey.get(stored?.rows)]?.same === null ? indexByPairKey.get(stored.rows) : findUnanswered(0)),
  );
}
