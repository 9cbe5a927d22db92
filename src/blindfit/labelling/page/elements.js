// Building the page. A user's text only ever becomes a text node, never markup.

const $ = (selector) => document.querySelector(selector);

function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const drawnFrom = new WeakMap();

// Redraws only when `data` differs, so that polling takes no focus, scroll or click away.
function draw(node, data, children) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(node) === text) return;
  drawnFrom.set(node, text);
  node.replaceChildren(...children().filter(Boolean));
}

function withShare(node, share) {
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

// Until there is a fraction, the bar only shows that something goes on.
function showFraction(bar, fraction) {
  if (fraction) bar.value = fraction;
  else bar.removeAttribute("value");
}

const quiet = (text) => element("p.quiet", {}, text);
const cut = (text) => element("span.cut", { title: text, dir: "auto" }, text);
const link = (text, onclick) => element("button.link", { type: "button", onclick }, text);
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const amount = (number, digits = 3) =>
  number.toLocaleString("en", { maximumSignificantDigits: digits });
