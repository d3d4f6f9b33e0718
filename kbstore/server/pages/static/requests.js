// Requests to this server, with the proof that they come from its own page.

const { root, csrf } = document.documentElement.dataset;

/** Send a file or JSON. Resolves to the response, or rejects with the server's message. */
export async function post(path, body, options = {}) {
  const response = await fetch(root + path, {
    method: "POST",
    headers: { "X-CSRF-Token": csrf },
    body: body instanceof Blob ? body : JSON.stringify(body),
    ...options,
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({ error: `The server replied with ${response.status}.` }));
  if (response.status === 401) reply.error = "You are logged out. Reload the page to log in again.";
  throw Object.assign(new Error(reply.error), { status: response.status });
}

/** Show a message in a notice, or with none, hide the notice. */
export function notify(notice, message = "") {
  notice.textContent = message;
  notice.hidden = !message;
}
