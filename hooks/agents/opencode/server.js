// Forwards OpenCode's events to git projects, and applies its responses.
// 'git projects agent install opencode' replaces this file.
import { randomBytes } from "node:crypto"
import { readFile } from "node:fs/promises"

const setup = "@SETUP@"

const RESPONSE_TIMEOUT_MS = 5000 // the maximum time that a turn waits for a response
const THROTTLE_MS = 2000 // the minimum interval between throttled events of one type and session
const BACKLOG_TIMEOUT_MS = 2000
const HOOK_ARGUMENTS = ["agent", "hook", "opencode"]
const THROTTLED_EVENTS = ["message.part.delta", "session.updated"]

export const GitProjects = async ({ directory }) => {
  const { ask, launcher } = await import(`${setup.directory}/ask.js`)
  const contexts = new Map() // by session
  const reminders = new Map() // by tool call
  const turns = new Map() // by session: the latest status, message and error
  const throttledKeys = new Set()
  let queue = Promise.resolve()
  const backlog = new Set() // queued payloads not yet passed to a process
  let isOverdue = false
  let sent = 0 // microseconds; unique, because it orders the events

  // Queues an event for serial delivery. The arguments are copied before OpenCode mutates them.
  function sendEvent(hook, input, output) {
    const turn = turns.get(input.sessionID ?? input.properties?.sessionID)
    const now = Date.now() * 1000
    sent = sent - now >= 0 && sent - now < 1000 ? sent + 1 : now
    const payload = JSON.parse(JSON.stringify({ hook, input, output, turn, directory, sent }))
    const deliverPayload = () => ask(HOOK_ARGUMENTS, { input: payload })
    backlog.add(payload)
    queue = queue.then(() => (backlog.delete(payload) ? deliverPayload() : {}))
    // Only session.idle is retried: the next event compensates for the loss of any other.
    if (input.type === "session.idle") queue = queue.then((response) => response ?? deliverPayload())
    return queue
  }

  function updateTurn({ type, properties }) {
    const { sessionID = properties.info?.sessionID, info, status, error } = properties
    const turn = turns.get(sessionID) ?? {}
    if (type === "session.status") {
      turn.status = status.type
      if (status.type === "busy") delete turn.error
    } else if (type === "session.error") turn.error = { name: error?.name }
    // Older messages are updated too; ids are ascending.
    else if (type === "message.updated" && info.id >= (turn.message?.id ?? "")) {
      turn.message = { ...info, summary: undefined } // `summary` contains full diffs
    } else return
    turns.set(sessionID, turn)
  }

  function sendThrottled(event) {
    const key = `${event.type} ${event.properties?.sessionID}`
    if (throttledKeys.has(key)) return
    throttledKeys.add(key)
    sendEvent("event", event).then(() => setTimeout(() => throttledKeys.delete(key), THROTTLE_MS).unref())
  }

  // Resolves to undefined on a timeout, and from then on immediately until the queue has drained.
  async function waitForResponse(response) {
    if (isOverdue) return undefined
    let timer
    const timeout = new Promise((resolve) => (timer = setTimeout(resolve, RESPONSE_TIMEOUT_MS, "timeout")))
    const result = await Promise.race([response, timeout])
    clearTimeout(timer)
    if (result !== "timeout") return result
    isOverdue = true
    queue.then(() => (isOverdue = false))
    return undefined
  }

  return {
    config: async (config) => {
      const server = { type: "local", command: [launcher, "mcp"], ...config.mcp?.[setup.server] }
      config.mcp = { ...config.mcp, [setup.server]: server }
      const prompt = await readFile(`${setup.directory}/plan.md`, "utf8").catch(() => undefined)
      const userConfig = config.agent?.plan
      const tools = setup.planningTools.map((tool) => [`${setup.server}_${tool}`, "allow"])
      const permission = {
        ...{ edit: "deny", bash: "deny", task: "deny", question: "allow" },
        [`${setup.server}_*`]: "deny",
        ...Object.fromEntries(tools),
        ...(typeof userConfig?.permission === "string" ? { "*": userConfig.permission } : userConfig?.permission),
      }
      config.agent = { ...config.agent, plan: { prompt, ...userConfig, permission } }
    },

    event: async ({ event }) => {
      const { type, properties } = event
      if (properties) updateTurn(event)
      if (type === "session.compacted") contexts.delete(properties.sessionID)
      if (!setup.events.includes(type)) return
      if (type === "message.part.updated" && !setup.partTypes.includes(properties.part.type)) return
      if (THROTTLED_EVENTS.includes(type)) sendThrottled(event)
      else sendEvent("event", event)
    },

    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      if (!contexts.has(sessionID)) {
        contexts.set(sessionID, sendEvent("experimental.chat.system.transform", { sessionID }))
      }
      const response = await waitForResponse(contexts.get(sessionID))
      if (!response) contexts.delete(sessionID)
      else if (response.system) output.system.push(response.system)
    },

    "chat.message": async (input, output) => {
      const parts = output.parts.filter((part) => part.type === "text")
      const response = await waitForResponse(sendEvent("chat.message", input, { ...output, parts }))
      if (!response?.prompt) return
      output.parts.unshift({
        // Parts are read back in the order of their ids.
        id: `prt_${"0".repeat(12)}${randomBytes(7).toString("hex")}`,
        sessionID: input.sessionID,
        messageID: output.message.id,
        type: "text",
        text: response.prompt,
        synthetic: true,
      })
    },

    "command.execute.before": async (input) => void sendEvent("command.execute.before", input),

    "tool.execute.before": async (input, output) => {
      const response = await waitForResponse(sendEvent("tool.execute.before", input, output))
      if (response?.deny) throw new Error(response.deny)
      // Independent of the response: after a timeout the call could otherwise write to another stream.
      if (setup.tools.includes(input.tool)) output.args[setup.sessionArgument] = input.sessionID
      if (response?.reminder) reminders.set(input.callID, response.reminder)
    },

    "tool.execute.after": async (input, output) => {
      sendEvent("tool.execute.after", input, { metadata: { exit: output?.metadata?.exit } })
      const reminder = reminders.get(input.callID)
      if (reminders.delete(input.callID) && output) output.output += `\n\n${reminder}`
    },

    "shell.env": async ({ sessionID }, output) => {
      if (sessionID) output.env.GIT_PROJECTS_SESSION = sessionID
    },

    // `opencode run` exits as soon as the turn ends.
    dispose: async () => {
      await waitForResponse(queue)
      if (!backlog.size) return
      const input = { backlog: [...backlog] }
      backlog.clear()
      await ask(HOOK_ARGUMENTS, { input, timeout: BACKLOG_TIMEOUT_MS })
    },
  }
}
