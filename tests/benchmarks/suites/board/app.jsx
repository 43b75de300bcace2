// A task board with the motion that apps of its kind have: popups that zoom, rows that slide, pages that fade.
import { AnimatePresence, motion } from "motion/react";
import { AlertDialog, Checkbox, Dialog, DropdownMenu, Select, Tabs, Toast } from "radix-ui";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import "./app.css";

const PRIORITIES = ["Low", "Medium", "High"];
const rising = { initial: { opacity: 0, y: 12 }, animate: { opacity: 1, y: 0 }, exit: { opacity: 0 }, transition: { duration: 0.3 } };

async function api(path, method = "GET", body) {
  const response = await fetch(`/api/${path}`, { method, body: JSON.stringify(body), headers: { "content-type": "application/json" } });
  if (response.status === 401) location.assign("/login");
  return response.json();
}

function useData(path) {
  const [data, setData] = useState();
  const [version, setVersion] = useState(0);
  useEffect(() => {
    let current = true;
    api(path).then((answer) => current && setData(answer));
    return () => { current = false; };
  }, [path, version]);
  return [data, () => setVersion((last) => last + 1)];
}

function useDebounced(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 300);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

function Link({ to, children }) {
  const follow = (event) => {
    event.preventDefault();
    history.pushState(null, "", to);
    dispatchEvent(new PopStateEvent("popstate"));
  };
  return <a href={to} onClick={follow}>{children}</a>;
}

function Choice({ label, options, ...props }) {
  return (
    <Select.Root {...props}>
      <Select.Trigger aria-label={label}><Select.Value /></Select.Trigger>
      <Select.Portal>
        <Select.Content position="popper" className="popup">
          {options.map((option) => <Select.Item key={option} value={option}><Select.ItemText>{option}</Select.ItemText></Select.Item>)}
        </Select.Content>
      </Select.Portal>
    </Select.Root>
  );
}

function Form({ send, children }) {
  const submit = (event) => {
    event.preventDefault();
    send(Object.fromEntries(new FormData(event.target)), event.target);
  };
  return <form onSubmit={submit}>{children}</form>;
}

function Editor({ task, save }) {
  const [refused, setRefused] = useState(false);
  return (
    <Form send={(fields) => (fields.title ? save(fields) : setRefused(true))}>
      <Dialog.Title>{task.id ? "Edit task" : "New task"}</Dialog.Title>
      <label>Title <input name="title" defaultValue={task.title} /></label>
      {refused && <motion.p role="alert" {...rising}>A task needs a title</motion.p>}
      <Choice label="Priority" name="priority" options={PRIORITIES} defaultValue={task.priority ?? "Medium"} />
      <div className="bar"><button>Save</button><Dialog.Close type="button">Cancel</Dialog.Close></div>
    </Form>
  );
}

function Project({ name, toast }) {
  const [search, setSearch] = useState("");
  const [filters, setFilters] = useState({ state: "All", priority: "Any", order: "Newest" });
  const [tasks, refresh] = useData(`tasks?${new URLSearchParams({ project: name, search: useDebounced(search), ...filters })}`);
  const [dialog, setDialog] = useState({ task: {} });
  const close = () => setDialog({ task: dialog.task });
  const filter = (key) => ({ value: filters[key], onValueChange: (value) => setFilters({ ...filters, [key]: value }) });
  const write = async (message, method, task, fields) => {
    await api(task.id ? `tasks/${task.id}` : "tasks", method, fields);
    close();
    refresh();
    toast(message);
  };
  const save = (fields) => (dialog.task.id ? write("Task saved", "PATCH", dialog.task, fields) : write("Task added", "POST", {}, { ...fields, project: name }));
  return (
    <Tabs.Root {...filter("state")}>
      <h1>{name}</h1>
      <div className="bar">
        <input type="search" aria-label="Search" value={search} onChange={(event) => setSearch(event.target.value)} />
        <Choice label="Filter by priority" options={["Any", ...PRIORITIES]} {...filter("priority")} />
        <Choice label="Sort by" options={["Newest", "Title"]} {...filter("order")} />
        <Tabs.List>{["All", "Open", "Done"].map((state) => <Tabs.Trigger key={state} value={state}>{state}</Tabs.Trigger>)}</Tabs.List>
        <button onClick={() => setDialog({ kind: "edit", task: {} })}>New task</button>
      </div>
      {tasks?.length === 0 && <motion.p {...rising}>No tasks match</motion.p>}
      <ul aria-label="Tasks">
        <AnimatePresence>
          {tasks?.map((task) => (
            <motion.li key={task.id} className="task" layout {...rising}>
              <Checkbox.Root aria-label="Done" checked={task.done} onCheckedChange={(done) => write(done ? "Task completed" : "Task reopened", "PATCH", task, { done })}>
                <Checkbox.Indicator>✓</Checkbox.Indicator>
              </Checkbox.Root>
              <Link to={`/tasks/${task.id}`}>{task.title}</Link>
              <span>{task.priority}</span>
              <DropdownMenu.Root>
                <DropdownMenu.Trigger>Actions</DropdownMenu.Trigger>
                <DropdownMenu.Portal>
                  <DropdownMenu.Content className="popup">
                    <DropdownMenu.Item onSelect={() => setDialog({ kind: "edit", task })}>Edit</DropdownMenu.Item>
                    <DropdownMenu.Item onSelect={() => write("Task copied", "POST", {}, { ...task, title: `Copy of ${task.title}` })}>Duplicate</DropdownMenu.Item>
                    <DropdownMenu.Item onSelect={() => write("Task archived", "PATCH", task, { project: "Archive" })}>Archive</DropdownMenu.Item>
                    <DropdownMenu.Item onSelect={() => setDialog({ kind: "delete", task })}>Delete</DropdownMenu.Item>
                  </DropdownMenu.Content>
                </DropdownMenu.Portal>
              </DropdownMenu.Root>
            </motion.li>
          ))}
        </AnimatePresence>
      </ul>
      <Dialog.Root open={dialog.kind === "edit"} onOpenChange={close}>
        <Dialog.Portal>
          <Dialog.Overlay className="overlay" />
          <Dialog.Content className="dialog" aria-describedby={undefined}><Editor task={dialog.task} save={save} /></Dialog.Content>
        </Dialog.Portal>
      </Dialog.Root>
      <AlertDialog.Root open={dialog.kind === "delete"} onOpenChange={close}>
        <AlertDialog.Portal>
          <AlertDialog.Overlay className="overlay" />
          <AlertDialog.Content className="dialog">
            <AlertDialog.Title>Delete this task?</AlertDialog.Title>
            <AlertDialog.Description>{dialog.task.title} will be gone for good.</AlertDialog.Description>
            <AlertDialog.Action onClick={() => write("Task deleted", "DELETE", dialog.task)}>Delete</AlertDialog.Action>
            <AlertDialog.Cancel>Cancel</AlertDialog.Cancel>
          </AlertDialog.Content>
        </AlertDialog.Portal>
      </AlertDialog.Root>
    </Tabs.Root>
  );
}

function Task({ id, toast }) {
  const [task, refresh] = useData(`tasks/${id}`);
  const comment = async (fields, form) => {
    await api(`tasks/${id}/comments`, "POST", fields);
    form.reset();
    refresh();
    toast("Comment posted");
  };
  return task && (
    <>
      <h1>{task.title}</h1>
      <p>{task.priority} priority, in <Link to={`/projects/${task.project}`}>the project</Link></p>
      <ul aria-label="Comments">{task.comments.map((text, at) => <motion.li key={at} className="task" {...rising}>{text}</motion.li>)}</ul>
      <Form send={comment}><textarea name="text" aria-label="Comment" /><button>Post</button></Form>
    </>
  );
}

function App() {
  const [path, setPath] = useState(location.pathname);
  const [toasts, setToasts] = useState([]);
  useEffect(() => addEventListener("popstate", () => setPath(location.pathname)), []);
  const toast = (message) => setToasts((shown) => [...shown, message]);
  const [, section, name] = path.split("/");
  return (
    <Toast.Provider>
      <nav>{["Harbour", "Inbox", "Archive"].map((project) => <Link key={project} to={`/projects/${project}`}>{project}</Link>)}</nav>
      <AnimatePresence mode="wait">
        <motion.main key={path} {...rising}>
          {section === "tasks" ? <Task id={name} toast={toast} /> : <Project name={name ?? "Harbour"} toast={toast} />}
        </motion.main>
      </AnimatePresence>
      {toasts.map((message, at) => <Toast.Root key={at} className="toast"><Toast.Title>{message}</Toast.Title></Toast.Root>)}
      <Toast.Viewport className="toasts" />
    </Toast.Provider>
  );
}

createRoot(document.getElementById("root")).render(<App />);
