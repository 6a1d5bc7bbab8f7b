// Calls git projects for the OpenCode plugins. 'git projects agent install' replaces this file.
import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"

export const launcher = fileURLToPath(new URL("run", import.meta.url))

// Runs the launcher with `args`. Resolves to its parsed stdout ({} if empty), or to undefined on
// any failure. `cwd` defaults to "/", because a session's directory may have been deleted.
export function ask(args, { input, cwd = "/", timeout = 10_000 } = {}) {
  let timer
  return new Promise((resolve, reject) => {
    const options = { cwd, maxBuffer: 64 * 1024 * 1024 }
    const child = execFile(launcher, args, options, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    )
    // execFile's `timeout` option waits for the child to exit, which a hung process may never do.
    timer = setTimeout(() => {
      reject()
      child.kill()
    }, timeout)
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(input ?? {}))
  })
    .then((stdout) => JSON.parse(stdout.trim() || "{}"))
    .catch(() => undefined)
    .finally(() => clearTimeout(timer))
}
