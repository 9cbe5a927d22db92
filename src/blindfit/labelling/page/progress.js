// Beside the row: the classes, the history and the labels that look wrong.

const HISTORY_PAGE = 50;

let list = "history";
let historyLength = HISTORY_PAGE;
let historyAsked = "";

function showCounts() {
  const classes = status.classes.toSorted((a, b) => b.count - a.count);
  const line = ({ name, count }) =>
    withShare(
      element("button.class", { onclick: () => editClass(name) }, cut(name), whole(count)),
      count / (classes[0].count || 1),
    );
  const hint = classes.length ? "Click to rename, merge or find more." : "None yet.";
  $("#counts").hidden = status.task === "regression";
  $("#counts > p").textContent = hint;
  draw($("#counts .classes"), classes, () => classes.map(line));
  const names = classes.map(({ name }) => name).sort();
  const chosen = $("#only").value;
  draw($("#only"), names, () => [
    new Option("All classes", ""),
    ...names.map((name) => new Option(name, name, false, name === chosen)),
  ]);
}

function showEntries(entries, ...after) {
  draw($("#entries"), [list, entries, after.map((node) => node?.textContent)], () => [
    ...entries.map((entry) => entryButton(entry, () => openRow(entry.row))),
    ...after,
  ]);
}

async function showList() {
  $("#show-history").ariaPressed = list === "history";
  $("#show-suspects").ariaPressed = list === "suspects";
  $("#show-suspects .count").textContent = status.suspects.length || "";
  $("#only").hidden = list !== "history" || !status.classes.length;
  showConflicts();
  if (list === "conflicts") {
    historyAsked = "";
    return listConflicts();
  }
  if (list === "suspects") {
    historyAsked = "";
    const hint =
      status.suspects.length ?
        "The other labels point to another answer. Click a row to change its label, or to confirm it."
      : "No label looks wrong.";
    return showEntries(status.suspects, quiet(hint));
  }
  const wanted = { name: $("#only").value || null, count: historyLength };
  const request = JSON.stringify([wanted, status.version]);
  if (request === historyAsked) return;
  historyAsked = request;
  const { entries, total } = await ask("history", wanted);
  if (request !== historyAsked) return;
  if (!entries) return (historyAsked = "");
  const more = () => {
    historyLength *= 2;
    showList();
  };
  showEntries(
    entries,
    !total && quiet("Your labels will be listed here. Click one to change it."),
    total > entries.length && element("p", {}, link(`Show more of ${whole(total)}`, more)),
  );
}

function showEncoding() {
  const { n_encoded, n_rows } = status;
  $("#encoding").hidden = n_encoded === n_rows;
  $("#encoding span").textContent =
    `${whole(n_encoded)} of ${whole(n_rows)} rows are encoded. You can label meanwhile.`;
  $("#encoding progress").value = n_encoded / n_rows;
}

function showProgress() {
  const { n_labelled, n_skipped, n_rows, n_changed, n_damaged, notices } = status;
  const skipped = n_skipped ? `, ${whole(n_skipped)} skipped` : "";
  $("#tally").textContent = `${whole(n_labelled)} of ${whole(n_rows)} labelled${skipped}`;
  $("#grid").hidden = status.task === "regression" || !status.classes.length;
  $("#undo").disabled = !status.can_undo;
  $("#done p").textContent =
    n_skipped ? `Every row has a label, except for ${counted(n_skipped, "skipped row")}.`
    : "Every row has a label.";
  $("#reopen").hidden = !n_skipped;
  $("#changed").hidden = !n_changed;
  $("#changed span").textContent =
    `The table has changed. ${counted(n_changed, "label")} cannot be matched with a row.`;
  $("#damaged").hidden = !n_damaged;
  $("#damaged span").textContent = `${counted(n_damaged, "row")} with a picture that cannot be read.`;
  $("#notices").hidden = !notices.length;
  $("#notices summary").textContent = `${counted(notices.length, "note")} on the table`;
  draw($("#notices ul"), notices, () => notices.map((notice) => element("li", {}, notice)));
  showEncoding();
  showFigures();
  showCounts();
  showList();
}

$("#damaged button").onclick = () => {
  $("#notices").open = true;
  $("#notices").scrollIntoView({ block: "nearest" });
};
for (const name of ["history", "suspects", "conflicts"]) {
  $(`#show-${name}`).onclick = () => {
    list = name;
    showList();
  };
}
$("#only").onchange = () => {
  showList();
  focusAnswer();
};
