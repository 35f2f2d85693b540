// Numbers, times and names as people read them.

const LOCALE = "en";
const numbers = (options) => new Intl.NumberFormat(LOCALE, options).format;

export const count = numbers({ maximumFractionDigits: 0 });
export const number = numbers({
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 4 });
export const percent = numbers({ style: "percent", maximumSignificantDigits: 3 });
export const wholePercent = numbers({ style: "percent", roundingMode: "floor" });

export const plural = (amount, noun, nouns = `${noun}s`) => `${count(amount)} ${amount === 1 ? noun : nouns}`;

export function bytes(amount) {
  const power = Math.min(Math.floor(Math.log2(amount || 1) / 10), 4);
  return `${+(amount / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 60) return `${seconds < 10 ? +seconds.toFixed(1) : whole} s`;
  if (minutes < 60) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${count(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

const dates = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
export const date = (text) => dates.format(new Date(text));

export function ago(text) {
  const minutes = Math.floor((Date.now() - new Date(text)) / 60_000);
  if (minutes >= 24 * 60) return date(text);
  return minutes < 1 ? "just now" : minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

/** A field's name as a heading: "label_error" is "Label error". */
export const heading = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/** An id begins with the time, so it is its end that tells it from its neighbours. */
export const shortId = (id) => id.replace(/_.*(.{6})$/, "_…$1");

export const layers = (hidden) => hidden.join("-");

/** The first few of a user's values, as they are spelt. */
export const some = (values) =>
  values.slice(0, 12).join(", ") + (values.length > 12 ? ` and ${count(values.length - 12)} more` : "");

/** Any value of a reply. */
export function value(given) {
  if (typeof given === "number") return number(given);
  if (typeof given === "boolean") return given ? "yes" : "no";
  if (Array.isArray(given)) return given.map(value).join(", ");
  if (given?.constructor !== Object) return given;
  const entries = Object.entries(given).filter(([, each]) => each != null);
  return entries.map(([name, each]) => `${name.replaceAll("_", " ")}: ${value(each)}`).join(", ");
}
