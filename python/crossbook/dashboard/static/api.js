// Calls to the server. The token goes in a header, and is kept only as long as this tab.

const TIMEOUT_MS = 5000;
const TOKEN = "crossbook-token";

/** A call that failed. Its `status` is 0 if there was no answer. */
export class CallError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

export async function call(path, { method = "GET", query = {}, body } = {}) {
  let response, answer;
  try {
    response = await fetch(`/dashboard/${path}?${new URLSearchParams(query)}`, {
      method,
      body: JSON.stringify(body),
      headers: hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {},
      cache: "no-store",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    answer = await response.json();
  } catch {
    throw new CallError(0, "the server does not answer");
  }
  if (!response.ok) throw new CallError(response.status, answer.error?.message ?? "it failed");
  return answer;
}
