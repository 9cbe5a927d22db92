// The rows on which the files of labels disagree.

const sideText = ({ label, file }) => `${file.split(/[\\/]/).at(-1)}: ${label || "no label"}`;
const sideTag = (side) => element("span.tag.warn", { title: side.place }, sideText(side));

function sideButton(side) {
  const onclick = (event) => event.detail < 2 && give(side.label || null, true);
  return element("button", { type: "button", title: side.place, onclick }, cut(sideText(side)));
}

function reviewConflicts() {
  $("#show-conflicts").click();
  openRow(status.conflicts[0].row);
}

function showConflicts() {
  const count = status.n_conflicts;
  $("#conflicts").hidden = !count || Boolean(current?.sides);
  $("#conflicts span").textContent = `The files of labels disagree on ${counted(count, "row")}.`;
  $("#show-conflicts").hidden = !count && !status.agreement.length && list !== "conflicts";
  $("#show-conflicts").ariaPressed = list === "conflicts";
  $("#show-conflicts .count").textContent = count ? whole(count) : "";
}

function listConflicts() {
  const { conflicts, n_conflicts, agreement } = status;
  const hint =
    !n_conflicts ? "No conflict is open."
    : n_conflicts > conflicts.length ? `The first ${conflicts.length} of ${whole(n_conflicts)}.`
    : "Click a row, and give it the right label.";
  showEntries(conflicts, quiet(hint), ...agreement.map(quiet));
}

function conflictsLine(count) {
  const review = link("Settle them", () => {
    $("#finish-dialog").close();
    reviewConflicts();
  });
  const text = `Labels still conflict on ${counted(count, "row")}. The fit takes the majority's
    label, and draws a tie by lot. `;
  return element("p.doubts", {}, text, review);
}

$("#conflicts button").onclick = reviewConflicts;
