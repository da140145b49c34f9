// Calls to the lab. A refusal is thrown with the lab's own words.

async function ask(path, options, seconds) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(seconds * 1000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const get = (path, query = {}) => ask(`api/${path}?${new URLSearchParams(query)}`, {}, 5);

export function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return ask(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body) }, 20);
}
