// Follow an order. A browser gives up on an event stream after any answer but 200, and never
// notices a silent one, so reconnecting is done here. The edge picks a gateway that is ready.

const SILENCE = 5000; // ms; the gateway speaks every 2 s at least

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
    // A hidden tab lets go, since a browser allows only six connections to a host.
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
