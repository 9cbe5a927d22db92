// What is known so far: the score, the counts and the search. blindfit words them.

const VERDICTS = {
  early: "Too early to tell if more labels pay",
  pays: "More labels still pay",
  slowing: "The gains are getting small",
  flat: "More labels add little",
};
const CURVE = { width: 296, height: 130, dot: true };

function figureLine({ value, beside }, isGuess = false) {
  const strong = element(isGuess ? "strong.guess" : "strong", {}, value);
  return value && element("p.figure", {}, strong, element("span.quiet", {}, beside));
}

function statementParts(statement, isGuess = false) {
  const { title, lines, warning } = statement;
  return [
    element("h2", {}, title),
    figureLine(statement, isGuess),
    ...lines.map(quiet),
    warning && element("p.warning", {}, warning),
  ];
}

function countParts({ statement, bars }) {
  const longest = Math.max(...bars.map(({ high }) => high));
  const line = ({ name, text, interval, ...bar }) => [
    cut(name),
    intervalBar(bar, longest),
    element("b", {}, text),
    element("span.quiet", {}, interval),
  ];
  const list = bars.length > 0 && element("div.bars", {}, ...bars.flatMap(line));
  return [...statementParts(statement), list];
}

function searchParts({ statement, curve, may_stop }, hasCurve = true) {
  const [assured, advice] = statement.lines;
  const points = curve.map(([read, found]) => [read, found, null, null]);
  const title = "The rows found, against the rows read";
  return [
    element("h2.cut", {}, statement.title),
    figureLine(statement),
    hasCurve && curve.length > 1 && chart(points, { ...CURVE, title, unit: " read", isCount: true }),
    quiet(assured),
    element(may_stop ? "p.advice.good" : "p.advice", { role: "status" }, advice),
  ];
}

function showFigures() {
  const { curve, score, verdict, counts, search, seeking, checks, skipped_random } = status;
  const measured = curve.filter(([, { is_measured }]) => is_measured);
  const isMeasured = Boolean(curve.at(-1)?.[1].is_measured);
  $("#learning").classList.toggle("on", status.is_learning);
  $("#score").hidden = seeking !== null && !isMeasured;
  draw($("#estimate"), [score, skipped_random], () => [
    ...statementParts(score, !isMeasured),
    score.warning && skipped_random !== null && link("Show a skipped one", () => openRow(skipped_random)),
  ]);
  draw($("#curve"), measured, () => {
    const points = measured.map(([n, { value, low, high }]) => [n, value, low, high]);
    const title = "The estimate and its interval, against the number of labels";
    const yText = status.task === "regression" ? amount : percent;
    return [points.length > 1 && chart(points, { ...CURVE, title, unit: " labels", yText })];
  });
  draw($("#verdict"), verdict, () =>
    verdict ?
      [element("b", {}, VERDICTS[verdict.kind]), element("span.quiet", {}, verdict.reason)]
    : [],
  );
  $("#check").hidden = !curve.length || checks.length < 2 || status.task === "regression";
  $("#finding").hidden = !search;
  draw($("#finding"), search, () => (search ? searchParts(search) : []));
  $("#shares").hidden = !counts;
  draw($("#shares"), counts, () => (counts ? countParts(counts) : []));
}

function openCheck() {
  const dialog = openDialog("check");
  const option = ([count, margin]) =>
    element(
      "div.line",
      {},
      count ?
        element("button", { onclick: () => actIn(dialog, "check", { count }) }, `Label ${whole(count)} more`)
      : element("p", {}, "Now"),
      element("p", {}, margin || (count ? "" : "only a guess")),
    );
  const heading = element("div.line", {}, quiet("Random rows"), quiet("The score is known to within"));
  dialog.querySelector(".options").replaceChildren(heading, ...status.checks.map(option));
  dialog.querySelector(".options button")?.focus();
}

$("#check").onclick = openCheck;
