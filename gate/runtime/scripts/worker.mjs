// The process in which the user's JavaScript or TypeScript runs. It speaks as worker.py does: a
// request a line in, a reply a line out, and between replies the files and variables that it saw.
//
// Node cannot take standard output away from the user's code, so our lines start with a mark.
// The Node is the user's own: this must run on 20.6 and on any platform.

import fs from "node:fs";
import Module from "node:module";
import path from "node:path";
import readline from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { isMainThread } from "node:worker_threads";

const SCRIPT = fileURLToPath(import.meta.url);
const ROOT = process.cwd();
const PLACE = /^(?:\s+at (?:async )?(?:.*? \()?)?(.+?):(\d+)(?::\d+)?(?:\)?$|: )/;
const { cache: required } = Module.createRequire(SCRIPT);
const { existsSync, readdirSync, writeSync } = fs;
const { parse, stringify } = JSON;

/** This script's own complaint. Unlike the text of other exceptions, it may be posted. */
class Unfit extends Error {}

let mark;

function send(key, json, rest = "") {
  const line = Buffer.from(`\n${mark}{"${key}": ${json}${rest}}\n`);
  for (let sent = 0; sent < line.length; ) {
    try {
      sent += writeSync(1, line, sent);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

const reported = new Set();

function pathOf(file) {
  return path.resolve(String(file).startsWith("file:") ? fileURLToPath(file) : String(file));
}

function report(use, file) {
  if (!(typeof file === "string" || file instanceof URL || Buffer.isBuffer(file))) return;
  const note = stringify({ use, path: pathOf(file) });
  if (!reported.has(note)) {
    reported.add(note);
    send("note", note);
  }
}

function reportListing(folder, options) {
  report("listed", folder);
  if (!options?.recursive) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) reportListing(path.join(pathOf(folder), entry.name), options);
  }
}

/** Reports the files that a relative import could have meant, after it has failed. */
function reportMissingModule(specifier, importer) {
  if (!(importer && /^\.\.?\//.test(specifier))) return;
  const start = path.resolve(path.dirname(pathOf(importer)), specifier);
  for (const ending of ["", ".js", ".json", ".ts"]) report("sought", start + ending);
}

let variables;

function reportVariables() {
  const now = stringify({ variables: process.env });
  if (now !== variables) send("note", now);
  variables = now;
}

function reportModule(resolved) {
  if (resolved.url.startsWith("file:")) report("read", resolved.url);
  return resolved;
}

// Before 22.15, Node runs module hooks in a thread, where it loads this file again for these two.
export function initialize(lineMark) {
  mark = lineMark;
}

export async function resolve(specifier, context, next) {
  try {
    return reportModule(await next(specifier, context));
  } catch (error) {
    reportMissingModule(specifier, context.parentURL);
    throw error;
  }
}

function resolveSync(specifier, context, next) {
  try {
    return reportModule(next(specifier, context));
  } catch (error) {
    reportMissingModule(specifier, context.parentURL);
    throw error;
  }
}

function watchImports() {
  if (Module.registerHooks) {
    Module.registerHooks({ resolve: resolveSync });
  } else {
    Module.register(import.meta.url, { data: mark });
  }
  const { require } = Module.prototype; // which passes no hook in an older Node
  Module.prototype.require = function (specifier) {
    try {
      return require.call(this, specifier);
    } catch (error) {
      if (error?.code === "MODULE_NOT_FOUND") reportMissingModule(specifier, this?.filename);
      throw error;
    }
  };
}

function watchFiles() {
  const isWriting = (flags) =>
    typeof flags === "number"
      ? flags & (fs.constants.O_WRONLY | fs.constants.O_RDWR)
      : typeof flags === "string" && /[wa+]/.test(flags);
  const uses = {
    open: (file, flags) => report(isWriting(flags) ? "written" : "read", file),
    readFile: (file) => report("read", file),
    writeFile: (file) => report("written", file),
    appendFile: (file) => report("written", file),
    rename: (from, to) => {
      report("written", from);
      report("written", to);
    },
    exists: (file) => report("sought", file),
    access: (file) => report("sought", file),
    stat: (file) => report("sought", file),
    readdir: reportListing,
    opendir: reportListing,
  };
  for (const [name, use] of Object.entries(uses)) {
    callFirst(fs, name, use);
    callFirst(fs, `${name}Sync`, use);
    callFirst(fs.promises, name, use);
  }
  callFirst(process, "loadEnvFile", (file = ".env") => report("read", file));
  Module.syncBuiltinESMExports();
}

/** Makes `owner[name]` pass its arguments to `observer` before it runs. */
function callFirst(owner, name, observer) {
  if (!owner[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply(original, self, values) {
      try {
        observer(...values);
      } catch {
        // A bad path is for the original function to refuse.
      }
      return Reflect.apply(original, self, values);
    },
  });
}

/** The project's loader comes first: Node's own knows no enums, path aliases or bare `./name`. */
async function enableTypeScript(file) {
  const require = Module.createRequire(file);
  const installed = (name) =>
    require.resolve.paths(name).some((folder) => existsSync(path.join(folder, name)));
  if (installed("tsx")) {
    await import(pathToFileURL(require.resolve("tsx")));
  } else if (installed("ts-node")) {
    process.env.TS_NODE_TRANSPILE_ONLY ??= "true";
    require("ts-node/register");
    Module.register("ts-node/esm", pathToFileURL(file));
  } else if (!process.features.typescript) {
    throw new Unfit(
      `Node ${process.versions.node} cannot run TypeScript by itself. ` +
        "Run `npm install --save-dev tsx`, or use Node 22.18 or later",
    );
  }
}

async function importFunction(name) {
  if (!Module.register) throw new Unfit(`it needs Node 20.6 or later, not ${process.version}`);
  const [, relative, exported] = name.match(/^(.*):(.*)$/);
  const file = path.resolve(ROOT, relative);
  if (!existsSync(file)) throw new Unfit(`there is no file ${relative}`);
  if (/\.[cm]?tsx?$|\.jsx$/.test(file)) await enableTypeScript(file);
  watchImports();
  const namespace = await import(pathToFileURL(file));
  const keys = exported.split(".");
  const last = keys.pop();
  // The exports of a CommonJS module are under `default`.
  for (const exports of [namespace, namespace.default]) {
    const owner = keys.reduce((object, key) => object?.[key], exports);
    if (typeof owner?.[last] === "function") return owner[last].bind(owner);
  }
  throw new Unfit(`${relative} exports no function named ${exported}`);
}

/** What JSON.stringify would silently turn into `{}` or null is converted, or refused. */
function jsonable(_key, value) {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (typeof value === "bigint") {
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new Unfit(`the function returned ${value}, which is not JSON`);
  }
  if (value instanceof Promise || value instanceof Error || value?.[Symbol.asyncIterator]) {
    throw new Unfit("the function returned a promise, a stream or an error as a value");
  }
  return value;
}

/** The exception's type and its last place in the team's code, and apart from them its text. */
function failure(error) {
  if (error instanceof Unfit) return [error.message, ""];
  const places = String(error?.stack)
    .split("\n")
    .map((line) => line.match(PLACE))
    .filter(Boolean)
    .map(([, file, line]) => [pathOf(file), line])
    .filter(([file]) => file !== SCRIPT && existsSync(file));
  const place = places.find(([file]) => !file.includes("node_modules")) ?? places[0];
  let where = "";
  if (place) {
    const inner = path.relative(ROOT, place[0]).replaceAll(path.sep, "/");
    where = ` at ${inner.startsWith("../") ? path.basename(inner) : inner}:${place[1]}`;
  }
  const chain = [error, error?.cause].filter(Boolean);
  const text = chain.map((part) => part.message ?? inspect(part)).join(": ");
  return [(error?.constructor?.name || "Error") + where, text.toWellFormed()];
}

async function serve() {
  [mark] = process.argv.splice(2);
  process.setSourceMapsEnabled(true);
  callFirst(process.stderr, "write", reportVariables); // so that a new secret is masked in a print
  process.stdout.write = (...values) => process.stderr.write(...values);
  watchFiles();
  let extract;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    let reply;
    try {
      const [task, name, values] = parse(line);
      extract ??= await importFunction(name);
      const output = task === "answer" ? await extract(...values) : null;
      reply = ["output", stringify(output, jsonable) ?? "null"];
    } catch (error) {
      const [posted, text] = failure(error);
      reply = ["error", stringify(posted), `, "text": ${stringify(text)}`];
    }
    for (const file of Object.keys(required)) report("read", file);
    reportVariables();
    send(...reply);
  }
  process.exit();
}

if (isMainThread) serve();
