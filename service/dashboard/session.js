// The API key. It is in no cookie, so no other site can make a call with it, and it is stored for this tab alone.

const NAME = "hypnic.key";
const tabs = new BroadcastChannel(NAME);

export const key = () => sessionStorage.getItem(NAME);

/** Signs every open tab in, or with null out. */
export function setKey(value) {
  keep(value);
  tabs.postMessage({ key: value });
}

function keep(value) {
  if (value === key()) return;
  value ? sessionStorage.setItem(NAME, value) : sessionStorage.removeItem(NAME);
  dispatchEvent(new Event("keychange"));
}

tabs.onmessage = ({ data }) => {
  if (data !== "wanted") keep(data.key);
  else if (key()) tabs.postMessage({ key: key() });
};
if (!key()) tabs.postMessage("wanted");
