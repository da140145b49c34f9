// Calls to the lab's API. An error response is thrown, with its `detail` as the message.

async function request(path, options, seconds) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(seconds * 1000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const get = (path, query = {}) => request(`api/${path}?${new URLSearchParams(query)}`, {}, 5);

export function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return request(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body) }, 20);
}
