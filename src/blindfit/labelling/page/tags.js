// Rows with any number of classes: tick the row's tags, then save them together.

const LIKELY = 0.5;
let ticked = new Set();
const added = new Set(); // on this row, and not yet saved
let hasTicked = false; // by hand, on this row

const hasTags = () => status.task === "tags";

// The row's own tags, or else the model's guess. A random row comes without one.
function resetTicks({ tags, classes, sides }) {
  const guessed = classes.filter(([, share]) => share >= LIKELY).map(([name]) => name);
  ticked = new Set(sides ? [] : (tags ?? guessed));
  hasTicked = false;
  added.clear();
}

function toggleTag(name, isOn = !ticked.has(name)) {
  if (busy) return holdBack();
  if (!current.classes.some(([known]) => known === name)) {
    current.classes.push([name, null]);
    added.add(name);
  }
  ticked[isOn ? "add" : "delete"](name);
  const position = typed.value || !isChosen ? -1 : marked;
  [typed.value, hasTicked, isWriting] = ["", true, false];
  showTags();
  mark(position);
  isChosen = position >= 0;
  focusAnswer();
}

function showTags() {
  const text = typed.value.trim();
  const keys = new Map(status.classes.map(({ name, key }) => [name, key]));
  const all = current.classes.map(([name, share]) => ({ name, share, key: keys.get(name) ?? "" }));
  const wasShown = new Set(hasTicked ? choices.map(({ name }) => name) : []);
  const isShown = ({ name }, i) => showsAll || i < MOST_CHOICES || ticked.has(name) || wasShown.has(name);
  choices = text ? matching(all, text) : all.filter(isShown);
  const box = (choice) =>
    Object.assign(choiceButton(choice), { role: "checkbox", ariaChecked: ticked.has(choice.name) });
  $("#choices").replaceChildren(...choices.map(box));
  isChosen = false;
  mark(text ? 0 : -1);
  typed.placeholder = all.length ? "Type to find a tag, or to add one" : "Name a tag";
  $("#save span").textContent = text ? "Tick" : ticked.size ? `Save ${counted(ticked.size, "tag")}` : "Save no tag";
  const showAll = () => {
    showsAll = true;
    showTags();
  };
  $("#hint").replaceChildren(
    text ? "Enter ticks the highlighted tag. Shift and Enter adds what you typed as a new one."
    : `${blindReason()}Tick every tag that applies, by its key or its name. Enter saves them.`,
    !text && choices.length < all.length ? link(` Show all ${whole(all.length)}`, showAll) : "",
  );
}

// Enter ticks what was typed; with nothing typed, it saves the row.
function submitTags(asNew) {
  const [text, choice] = [typed.value.trim(), choices[marked]];
  if (text.includes(";")) return text.split(";").forEach((name) => name.trim() && toggleTag(name.trim(), true));
  if (text) return toggleTag(asNew ? text : choice.name, true);
  const [label, is_new] = [JSON.stringify([...ticked]), [...ticked].some((name) => added.has(name))];
  act("label", { row: current.row, was: current.label, label, is_new });
}

// Whether the key was used.
function tagKey({ key, repeat, target }) {
  if (typed.value || isWriting) return false;
  const isMarked = key === " " && isChosen && !target.closest("button, a, summary");
  const name = isMarked ? choices[marked]?.name : status.classes.find((c) => c.key === key)?.name;
  if (name !== undefined && !repeat) toggleTag(name);
  return name !== undefined;
}
