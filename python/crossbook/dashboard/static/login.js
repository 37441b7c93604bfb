// Asking for the server's token.

import { hasToken, setToken } from "./api.js";
import { $, write } from "./dom.js";

const form = $("#login");

export function onToken(listener) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken($("#token").value.trim());
    form.reset();
    listener();
  });
}

export function askForToken() {
  write($("#login-note"), hasToken() ? "The server refused that token." : "", "note bad");
  if (form.hidden) {
    form.hidden = false;
    $("#token").focus();
  }
}

export function stopAsking() {
  form.hidden = true;
}
