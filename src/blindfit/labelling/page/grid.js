// Twenty alike rows at once: untick the wrong ones, and confirm the rest.

const gridDialog = $("#grid-dialog");
const tiles = $("#tiles");
const passedOver = new Map(); // by class, the rows that were left unticked

let grid = null; // the class's `name`, the row that they are `like`, and the `tiles`
let earlierGrids = []; // for undo
let gridShownAt = 0;
let hasSeenAllTiles = false;

const tileBoxes = () => [...tiles.querySelectorAll("input")];
const tickedTiles = () => grid.tiles.filter((_, i) => tileBoxes()[i].checked);

function sayInGrid(text, kind = "") {
  Object.assign($("#grid-message"), { textContent: text ?? "", className: text ? kind : "" });
}

async function openGrid(name, like = null) {
  if (status.task === "regression") return;
  earlierGrids = [];
  sayInGrid();
  const problem = await loadGrid(name, like);
  if (problem) say(problem, "warn");
}

// Resolves to a problem, if there is one.
async function loadGrid(name, like) {
  tiles.ariaBusy = true;
  const reply = await ask("grid", { name, like, passed: passedOver.get(name) ?? [] });
  if (reply.grid) await showGrid(reply.grid);
  else sayInGrid(reply.problem, "bad");
  tiles.ariaBusy = false;
  return reply.problem;
}

async function tileOf(tile) {
  const box = element("input", { type: "checkbox", checked: tile.is_ticked });
  const place = element("span.quiet.cut", {}, rowName(tile));
  const label = tile.label !== grid.name && element("span.tag", { title: tile.label }, tile.label);
  const content = element("div.content", {}, ...(await rowParts(tile, true)));
  return element("label.tile", {}, element("span.top", {}, box, place, label), content);
}

async function showGrid(shown) {
  grid = shown;
  const nodes = await Promise.all(grid.tiles.map(tileOf));
  const { name, like } = grid;
  const { description, count } = status.classes.find((other) => other.name === name) ?? {};
  $("#grid-title").textContent = like === null ? "The likeliest rows of" : `Rows like row ${whole(like + 1)}, as`;
  $("#grid-class").replaceChildren(
    ...status.classes.map((other) => new Option(other.name, other.name, false, other.name === name)),
  );
  $("#grid-guide").textContent = description ?? "";
  const none =
    like !== null || count ? "No more rows to show here. Go on with single rows."
    : "Label a row of this class first. Search helps to find one.";
  tiles.replaceChildren(...(nodes.length ? nodes : [quiet(none)]));
  tiles.classList.toggle("of-pictures", nodes.length > 0 && !tiles.querySelector(".text, .fields, .spectrum"));
  if (!gridDialog.open) openDialog("grid");
  tiles.scrollTop = 0;
  (tileBoxes()[0] ?? $("#grid-class")).focus({ preventScroll: true });
  hasSeenAllTiles = false;
  gridShownAt = performance.now();
  showTicks();
}

function showTicks() {
  const count = tickedTiles().length;
  const lastTile = tiles.lastChild.getBoundingClientRect();
  hasSeenAllTiles ||= lastTile.top + lastTile.height / 2 <= tiles.getBoundingClientRect().bottom;
  $("#confirm span").textContent =
    !hasSeenAllTiles ? "See the rest" : count ? `Confirm ${counted(count, "row")}` : "Next rows";
  $("#confirm").disabled = !grid.tiles.length;
  $("#grid-undo").disabled = !earlierGrids.length;
}

// No row is confirmed before it has been in view.
async function confirmGrid() {
  if (tiles.ariaBusy === "true" || performance.now() - gridShownAt < GLANCE_MS) return;
  if (!hasSeenAllTiles) {
    const bottom = tiles.getBoundingClientRect().bottom;
    const next = [...tiles.children].find((tile) => tile.getBoundingClientRect().bottom > bottom);
    const top = next.getBoundingClientRect().top - tiles.getBoundingClientRect().top;
    tiles.scrollBy(0, Math.max(top - 8, 40));
    next.querySelector("input").focus({ preventScroll: true });
    gridShownAt = performance.now();
    return showTicks();
  }
  const { name, like } = grid;
  const ticked = tickedTiles();
  const left = grid.tiles.filter((tile) => !ticked.includes(tile));
  tiles.ariaBusy = true;
  const reply = ticked.length && await act("confirm", {
    labels: ticked.map(({ row, label }) => [row, label]),
    unticked: left.filter((tile) => tile.is_ticked).map((tile) => tile.row),
  });
  tiles.ariaBusy = false;
  sayInGrid(reply.problem ?? reply.message, reply.problem ? "bad" : "good");
  if (reply.problem) return;
  const passed = passedOver.get(name) ?? [];
  const asLeft = grid.tiles.map((tile) => ({ ...tile, is_ticked: ticked.includes(tile) }));
  earlierGrids.push({ grid: { ...grid, tiles: asLeft }, passed, wasSaved: ticked.length > 0 });
  passedOver.set(name, [...passed, ...left.map((tile) => tile.row)]);
  await loadGrid(name, like);
}

async function undoInGrid() {
  const earlier = earlierGrids.at(-1);
  if (!earlier || tiles.ariaBusy === "true") return;
  tiles.ariaBusy = true;
  const reply = earlier.wasSaved ? await act("undo") : { row: null };
  sayInGrid(reply.problem ?? reply.message, reply.problem ? "bad" : "good");
  if ("row" in reply) {
    earlierGrids.pop();
    passedOver.set(earlier.grid.name, earlier.passed);
    await showGrid(earlier.grid);
  }
  tiles.ariaBusy = false;
}

// Whether the key was used. Space ticks the focused tile by itself.
function gridKey({ key, ctrlKey, metaKey, altKey, repeat, target }) {
  const boxes = tileBoxes();
  const columns = getComputedStyle(tiles).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const turn = { PageUp: -1, PageDown: 1 }[key];
  if ((ctrlKey || metaKey) && key === "z") repeat || undoInGrid();
  else if (ctrlKey || metaKey || altKey) return false;
  else if (turn && tiles.ariaBusy !== "true") {
    const { options, selectedIndex } = $("#grid-class");
    loadGrid(options[(selectedIndex + turn + options.length) % options.length].value, grid.like);
  } else if (target.matches("select")) return false;
  else if (key === "Enter" && !target.matches("button")) repeat || confirmGrid();
  else if (step) {
    const box = boxes.includes(target) ? boxes[boxes.indexOf(target) + step] : boxes[0];
    box?.focus({ preventScroll: true });
    box?.closest(".tile").scrollIntoView({ block: "nearest" });
  } else if (key === "a") tickAll();
  else return false;
  return true;
}

function tickAll() {
  const checked = !tickedTiles().length;
  for (const box of tileBoxes()) box.checked = checked;
  showTicks();
}

function openRowsGrid(like = null) {
  const own = current && !current.at_random ? choices[marked] : null;
  openGrid(own && !own.isNew ? own.name : null, like);
}

gridDialog.onkeydown = (event) => {
  if (gridKey(event)) event.preventDefault();
};
tiles.onchange = tiles.onscroll = showTicks;
$("#grid-class").onchange = ({ target }) => loadGrid(target.value, grid.like);
$("#confirm").onclick = confirmGrid;
$("#grid-undo").onclick = undoInGrid;
$("#tick-all").onclick = tickAll;
$("#grid").onclick = () => openRowsGrid();
$("#alike").onclick = () => openRowsGrid(current.row);
