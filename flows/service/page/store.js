// What the browser keeps of the user's work: the open text or file, and all corrections.

import { warn } from "./notices.js";

const opening = indexedDB.open("mtflows", 1);
opening.onupgradeneeded = () => opening.result.createObjectStore("work");
const database = await settled(opening).catch(() => null);
let hasFailed = false;

function settled(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function failed() {
  hasFailed = true;
  warn("This browser cannot store your work. Copy or download it before you leave the page.");
}

// The values of all keys that start with the items of `key`.
export async function read(key) {
  const range = IDBKeyRange.bound(key, [...key, []]);
  return database ? settled(database.transaction("work").objectStore("work").getAll(range)) : [];
}

// With no value, it removes the key.
export function write(key, value) {
  if (!database) return failed();
  const transaction = database.transaction("work", "readwrite");
  transaction.onabort = failed;
  const work = transaction.objectStore("work");
  if (value) work.put(value, key);
  else work.delete(key);
  transaction.commit();
}

// Each tab comes back as it was, and a new one starts as the last that changed.
export async function readDesk() {
  return JSON.parse(sessionStorage.getItem("desk")) ?? (await read(["desk"]))[0] ?? {};
}

export function writeDesk(desk) {
  write(["desk"], desk);
  try {
    sessionStorage.setItem("desk", JSON.stringify(desk));
  } catch {
    sessionStorage.removeItem("desk"); // It is too long for this store, but not for the other.
  }
}

addEventListener("beforeunload", (event) => hasFailed && event.preventDefault());
