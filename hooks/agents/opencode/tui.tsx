/** @jsxImportSource @opentui/solid */
// Renders the output of git projects: the status line, the sidebar and the palette's dialogs.
// 'git projects agent install opencode' replaces this file.
import { createEffect, createSignal, on, onCleanup, Show } from "solid-js"
import { ask } from "./ask.js"

const labels = "@SETUP@"

const RETRY_MS = 5000
const VIEW_TIMEOUT_MS = 600_000 // a new session may first create a worktree and run its setup command
// The prompt's row also contains the agent and the model, and the sidebar may be beside it.
const SIDEBAR_COLUMNS = 42
const PROMPT_LABEL_COLUMNS = 44

async function tui(api) {
  const [status, setStatus] = createSignal({})
  let sidebarCount = 0
  const sessionID = () => api.route.current.params?.sessionID
  const session = () => sessionID() && api.state.session.get(sessionID())
  const directory = () => session()?.directory ?? api.state.path.directory
  const slots = () => (session()?.parentID ? status().childSlots : status().slots) ?? []
  const mutedColor = () => api.theme.current.textMuted

  function getWidth() {
    const columns = api.renderer.width
    if (!slots().includes("prompt")) return Math.max(columns - 4, 20)
    return Math.max(columns - PROMPT_LABEL_COLUMNS - (sidebarCount ? SIDEBAR_COLUMNS : 0), 20)
  }

  // One process at a time: the next poll is scheduled when the previous one ends.
  function Poller() {
    createEffect(
      on(sessionID, (id) => {
        let timer
        let isStopped = false
        async function pollStatus() {
          const args = ["line", "--json", `--width=${getWidth()}`, `--session=${id}`]
          const response = await ask(args, { cwd: directory() })
          if (isStopped) return
          timer = setTimeout(pollStatus, (response?.project && response.refreshMs) || RETRY_MS)
          setStatus(response ?? {}) // last, so that a rendering error cannot stop the polling
        }
        setStatus({})
        if (id) pollStatus()
        onCleanup(() => {
          isStopped = true
          clearTimeout(timer)
        })
      }),
    )
    return null
  }

  const Line = (props) => (
    <Show when={status().text && slots().includes(props.slot)}>
      <box paddingLeft={props.indent ?? 0} flexShrink={0}>
        <text fg={mutedColor()} wrapMode={props.wrap ?? "none"}>
          {status().text}
        </text>
      </box>
    </Show>
  )

  const Field = (props) => (
    <Show when={props.value}>
      <text fg={mutedColor()}>
        {props.label} {props.value?.replace(/\p{Cc}/gu, " ")}
      </text>
    </Show>
  )

  const Sidebar = () => (
    <Show when={status().project}>
      <box>
        <text fg={api.theme.current.text}>
          <b>{labels.heading}</b>
        </text>
        <Field label={labels.project} value={status().project?.name} />
        <Field label={labels.stream} value={status().stream?.name} />
        <Field label={labels.session} value={status().session} />
        <Field label={labels.directory} value={status().folder} />
        <Line slot="sidebar" wrap="word" />
      </box>
    </Show>
  )

  function TextDialog(props) {
    const height = Math.min(props.text.split("\n").length + 2, Math.floor(api.renderer.height / 2))
    return (
      <box paddingLeft={2} paddingRight={2} paddingBottom={1} gap={1}>
        <text fg={api.theme.current.text}>
          <b>{props.title}</b>
        </text>
        <scrollbox height={height} focused>
          <text fg={api.theme.current.text}>{props.text}</text>
        </scrollbox>
      </box>
    )
  }

  const showError = (message) => api.ui.toast({ variant: "error", message })

  async function openView(request) {
    const input = { directory: directory(), session: sessionID(), ...request }
    const view = await ask(["agent", "view"], { input, timeout: VIEW_TIMEOUT_MS })
    if (view?.options) {
      const options = view.options.map((option) => ({
        title: api.state.session.get(option.resume ?? "")?.title ?? option.title,
        description: option.description,
        value: option,
      }))
      const onSelect = (option) => runAction(option.value)
      api.ui.dialog.replace(() => api.ui.DialogSelect({ title: view.title, options, onSelect }))
      api.ui.dialog.setSize("large")
    } else if (view?.title) {
      api.ui.dialog.replace(() => <TextDialog title={view.title} text={view.text} />)
      api.ui.dialog.setSize("xlarge")
    } else if (view?.start) await runAction(view)
    else showError(labels.noResponse)
  }

  async function runAction(action) {
    if (action.open) return openView(action.open)
    api.ui.dialog.clear()
    const id = action.resume ?? (await api.client.session.create(action.start)).data?.id
    if (id) api.route.navigate("session", { sessionID: id })
    else showError(labels.noSession)
  }

  api.slots.register({
    slots: {
      app: () => <Poller />,
      session_prompt_right: () => <Line slot="prompt" />,
      sidebar_content: () => {
        sidebarCount++
        onCleanup(() => sidebarCount--)
        return <Sidebar />
      },
      app_bottom: () => <Line slot="composer" indent={2} />,
    },
  })
  api.keymap.registerLayer({
    commands: labels.commands.map(([view, title, slashName]) => ({
      name: `git-projects.${slashName}`,
      title,
      slashName,
      category: labels.heading,
      namespace: "palette",
      run: () => void openView({ view }),
    })),
  })
}

export default { id: "git-projects", tui }
