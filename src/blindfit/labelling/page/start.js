// Following the server's state, and the keys that work anywhere.

function showStatus(latest) {
  status = latest;
  document.body.dataset.phase = status.phase;
  if (status.phase === "failed") {
    $("#failure .cause").textContent = status.problem;
  } else if (status.phase === "loading") {
    $("#loading p").textContent = status.stage;
    showFraction($("#loading progress"), status.fraction);
  } else {
    showProgress();
    showFinish();
  }
}

async function follow() {
  let hasBegun = false;
  while (true) {
    await ask("status");
    if (status.phase === "failed") return;
    // After "all done", another tab may bring rows back.
    const wantsRow = !hasBegun || (!current && status.n_labelled + status.n_skipped < status.n_rows);
    if (status.phase === "ready" && wantsRow) {
      hasBegun = "row" in (await act("resume"));
      if (current && status.task !== "regression" && !status.classes.length) openClasses();
    } else if (current) await refreshRow();
    const isChanging = !hasBegun || status.is_learning || status.finish.state === "running";
    await new Promise((resolve) => setTimeout(resolve, isChanging ? 300 : 1000));
  }
}

// Whether the key was used.
function pageKey(event) {
  const { key, repeat, target } = event;
  const isEmpty = !current || !typed.value;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
  const isForList = target.matches("select") && [" ", "ArrowUp", "ArrowDown"].includes(key);
  if (isForList || (event.altKey && key.length > 1)) return false;
  if (isCommand && key === "Enter") openDialog("finish");
  else if (isEmpty && key === (isCommand ? "z" : "ArrowLeft")) repeat || undo();
  else if (isCommand) return false;
  else if (isEmpty && key === "/") openSearch();
  else if (isEmpty && !isWriting && key === "#") openRowsGrid();
  else if (isEmpty && !isWriting && key === "=" && current) openRowsGrid(current.row);
  else if (isEmpty && key === "?") openDialog("help");
  else return Boolean(current) && answerKey(event);
  return true;
}

document.onkeydown = (event) => {
  const isOpen = status.phase === "ready" && !$("main").inert && !$("dialog[open]");
  if (isOpen && !event.isComposing && !event.target.closest("dialog") && pageKey(event)) {
    event.preventDefault();
  }
};

// After a click, Enter is for the row again, and not for the button that was clicked.
document.onclick = ({ detail, target }) => {
  if (detail && !target.closest("input, select, #row") && getSelection().isCollapsed) focusAnswer();
};

follow();
