// Unsaved plans, kept in the browser. A picture would not fit in `localStorage`, so they go in IndexedDB.

const STORE = "drafts";

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @returns {Promise<IDBDatabase>} */
const connect = () =>
  new Promise((resolve, reject) => {
    const request = indexedDB.open("hearabouts");
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Make one request of the store, and return its result once that is committed.
 * @param {(store: IDBObjectStore) => IDBRequest} action */
export async function inStorage(action) {
  const transaction = (await (database ??= connect())).transaction(STORE, "readwrite");
  const request = action(transaction.objectStore(STORE));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  return request.result;
}
