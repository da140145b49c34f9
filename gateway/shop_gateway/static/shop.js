// Conveniences. Every page works without them.
"use strict";

document.documentElement.classList.add("scripted");

// The − and + beside a quantity. In the cart they also save it.
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.step) return;
  const stepper = target.closest(".stepper");
  const input = stepper.querySelector("input");
  const typed = input.value.replace(/[০-৯]/g, (digit) => "০১২৩৪৫৬৭৮৯".indexOf(digit));
  const units = (parseInt(typed.replaceAll(",", ""), 10) || 0) + Number(target.dataset.step);
  const allowed = Math.min(Math.max(units, 1), Number(stepper.dataset.most));
  input.value = allowed.toLocaleString(document.documentElement.lang);
  if (input.form.matches(".units")) input.form.requestSubmit();
});

const toast = document.getElementById("toast");
let toastTimer;

function announce(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 3000);
}

async function addToCart(action, body) {
  try {
    const response = await fetch(action, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) {
      const units = page.getElementById("cart-units").textContent;
      document.getElementById("cart-units").textContent = units;
    }
    // A redirect means that it was added, even if the cart's page then failed.
    const reason = page.querySelector("[role=alert]")?.textContent ?? toast.dataset.failed;
    announce(response.redirected ? toast.dataset.added : reason);
  } catch {
    announce(toast.dataset.failed);
  }
}

// Add from a listing without leaving it. One at a time, since the first one starts the session.
let adding = Promise.resolve();
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-quick-add]")) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target));
  adding = adding.then(() => addToCart(event.submitter.formAction, body));
});

// Follow an order. A browser gives up on an event stream after any answer but 200, and never
// notices a silent one, so reconnecting is done here. The edge picks a gateway that is ready.

const SILENCE = 5000; // ms; the gateway sends a heartbeat every 2 s at least

function followOrder(box) {
  let source, timer;
  let failures = 0;

  function connectAfter(delay) {
    clearTimeout(timer);
    timer = setTimeout(connect, delay);
  }

  function show({ data }) {
    const template = document.createElement("template");
    template.innerHTML = JSON.parse(data).html;
    const latest = template.content.firstElementChild;
    if (latest.dataset.version !== box.firstElementChild.dataset.version) {
      box.replaceChildren(latest);
      document.getElementById("order-news").textContent = latest.querySelector("h1").textContent;
    }
    heard();
  }

  function heard() {
    failures = 0;
    connectAfter(SILENCE);
  }

  function connect() {
    source?.close();
    const address = box.firstElementChild.dataset.events; // absent once the order is final
    // A hidden tab disconnects, since a browser allows only six connections to a host.
    if (!address || document.hidden) return;
    source = new EventSource(address);
    source.onmessage = show;
    source.addEventListener("unchanged", heard);
    source.onerror = () => {
      source.close();
      connectAfter(Math.min(250 * 2 ** failures++, 3000) * (0.5 + Math.random() / 2));
    };
    connectAfter(SILENCE);
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

const orderBox = document.getElementById("order");
if (orderBox) followOrder(orderBox);
