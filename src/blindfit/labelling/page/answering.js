// The current row, and giving it a label.

const DIGITS = [..."1234567890"];
const typed = $("#typed");

let current = null; // the row on show; its classes keep their order until the next
let choices = [];
let marked = -1;
let showsAll = false;
let busy = false;

function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text ?? "", className: text ? kind : "" });
}

// One at a time: a key that is pressed before the next row shows must not label it.
async function act(action, details) {
  if (busy) return { problem: "Still saving. Try again." };
  busy = true;
  try {
    const reply = await ask(action, details);
    if ("row" in reply) await showRow(reply.row);
    say(reply.problem ?? reply.message, reply.problem ? "bad" : "good");
    return reply;
  } finally {
    busy = false;
  }
}

const openRow = (row) => act("open", { row }).then(() => scrollTo(0, 0));
const undo = () => status.can_undo && act("undo");

function give(label, is_new = false) {
  return act("label", { row: current.row, was: current.label, label, is_new });
}

// Moving on from a row that has a label leaves the label as it is.
const skip = () => current && (current.label === null ? give(null) : act("next"));

async function showRow(row) {
  const parts = row ? await rowParts(row) : [];
  current = row;
  $("#work").hidden = !row;
  $("#done").hidden = Boolean(row);
  $("#skip").disabled = !row;
  if (!row) return;
  $("#row").replaceChildren(...parts);
  $("#row").scrollTop = 0;
  // It grows and never shrinks, so that the classes seldom move from under the pointer.
  $("#row").style.setProperty("--tallest", `${$("#row").offsetHeight}px`);
  $("#work").dataset.row = row.row;
  $("#place").textContent = `Row ${whole(row.row + 1)}${row.id ? ` · ${row.id}` : ""}`;
  $("#skip span").textContent = row.label === null ? "Skip" : "Keep";
  const isNumber = status.task === "regression";
  $("#save").hidden = !isNumber;
  typed.inputMode = isNumber ? "decimal" : "text";
  typed.value = isNumber ? (row.label ?? "") : "";
  showsAll = false;
  showReason();
  showChoices();
  if (!$("dialog[open]")) focusAnswer();
}

// Outside the box, a digit is a class's key.
function focusAnswer() {
  (choices.length && !typed.value ? $("#row") : typed).focus({ preventScroll: true });
  if (status.task === "regression") typed.select();
}

function showReason() {
  const { label, skipped } = current;
  const stop = link("Stop", () => act("seek", { name: null }));
  const parts =
    label !== null ? [`Labelled ${label}`]
    : skipped ? ["Skipped earlier"]
    : status.seeking !== null ? [`Looking for ${status.seeking} · `, stop]
    : [];
  $("#reason").replaceChildren(...parts);
}

// Among few classes each keeps one key, which is its name if that is a digit.
function keysOf(ranked) {
  if (ranked.length > DIGITS.length) return new Map(DIGITS.map((key, i) => [ranked[i], key]));
  const names = status.classes.map(({ name }) => name).filter((name) => ranked.includes(name));
  const free = DIGITS.filter((key) => !names.includes(key));
  return new Map(names.map((name) => [name, DIGITS.includes(name) ? name : free.shift()]));
}

function matching(options, text) {
  const plain = (name) => name.toLowerCase().replaceAll("_", " ");
  const words = plain(text).split(/\s+/);
  const closeness = ({ name }) =>
    (name === text) + (plain(name) === plain(text)) + plain(name).startsWith(plain(text));
  const found = options
    .filter(({ name }) => words.every((word) => plain(name).includes(word)))
    .sort((a, b) => closeness(b) - closeness(a))
    .slice(0, DIGITS.length - 1)
    .map((option) => ({ ...option, key: "" }));
  return found[0]?.name === text ? found : [...found, { name: text, isNew: true, key: "" }];
}

function showChoices() {
  const text = typed.value.trim();
  const keys = keysOf(current.classes.map(([name]) => name));
  const all = current.classes.map(([name, share]) => ({ name, share, key: keys.get(name) ?? "" }));
  const isNumber = status.task === "regression";
  choices = isNumber ? [] : text ? matching(all, text) : showsAll ? all : all.slice(0, DIGITS.length);
  const own = choices.findIndex(({ name }) => name === current.label);
  marked = text ? 0 : current.label !== null ? own : choices[0]?.share != null ? 0 : -1;
  $("#choices").replaceChildren(...choices.map(choiceButton));
  mark(marked);
  typed.placeholder =
    isNumber ? "Type a number" : all.length ? "Type to find a class, or to add one" : "Name its class";
  $("#hint").replaceChildren(...(isNumber ? numberHint() : classHint(all.length, text)));
}

function choiceButton({ name, share, key, isNew }) {
  const button = element(
    isNew ? "button.choice.new" : "button.choice",
    // The second click of a double click would land on the next row.
    { type: "button", onclick: (event) => event.detail < 2 && give(name, isNew) },
    element("kbd", {}, isNew ? "+" : key),
    cut(isNew ? `New class “${name}”` : name),
    share != null && element("span.quiet", {}, percent(share)),
  );
  return withShare(button, share ?? 0);
}

function mark(position) {
  marked = position;
  [...$("#choices").children].forEach((node, i) => node.classList.toggle("marked", i === marked));
}

function classHint(count, text) {
  if (!count) {
    const other = link("The target is a number", () => act("task", { task: "regression" }));
    return ["Type a name and press Enter. Add the other classes as you meet them. ", other];
  }
  if (text && !choices[0].isNew && choices.at(-1).isNew) {
    return ["Enter takes the highlighted class. Shift and Enter adds the new one."];
  }
  if (text || choices.length === count) {
    return [marked < 0 ? "Press a class's key." : "Enter takes the highlighted class."];
  }
  const showAll = () => {
    showsAll = true;
    showChoices();
  };
  return [`The likeliest of ${whole(count)} classes. `, link("Show all", showAll)];
}

function numberHint() {
  if (current.expected) {
    const [value, low, high] = current.expected.map((number) => amount(number));
    return [`The model expects ${value}, and most likely between ${low} and ${high}.`];
  }
  const other = link("The target is a class", () => act("task", { task: "classification" }));
  return ["Type the number and press Enter. ", status.n_labelled ? "" : other];
}

function submit(asNew = false) {
  const text = typed.value.trim();
  if (status.task === "regression" || asNew) {
    if (text) give(text, asNew);
  } else if (choices[marked]) {
    give(choices[marked].name, choices[marked].isNew);
  }
}

// Whether the key was used. Any other that writes a character goes on to the box.
function answerKey({ key, shiftKey, repeat, target }) {
  const isEmpty = !typed.value;
  const choice = isEmpty && choices.find((option) => option.key === key);
  if (key === "ArrowDown" || key === "ArrowUp") {
    const step = key === "ArrowDown" ? 1 : marked < 0 ? 0 : -1;
    if (choices.length) mark((marked + step + choices.length) % choices.length);
  } else if (key === "Enter" && !target.closest("button, a, summary")) {
    if (!repeat) submit(shiftKey);
  } else if (key === "Escape") {
    typed.value = "";
    showChoices();
    focusAnswer();
  } else if (key === "ArrowRight" && isEmpty) {
    if (!repeat) skip();
  } else if (choice && target !== typed) {
    if (!repeat) give(choice.name);
  } else {
    if (key.length === 1 && key !== " ") typed.focus();
    return false;
  }
  return true;
}

typed.oninput = () => {
  showChoices();
  if (!typed.value) focusAnswer();
};
$("#answer").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
$("#undo").onclick = undo;
$("#skip").onclick = skip;
$("#reopen").onclick = () => act("reopen");
