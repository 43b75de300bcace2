// What every page shares: the server's copy of its value, and a way to save a new one.
import { useState } from "react";
import { createRoot } from "react-dom/client";

const address = `/state${location.pathname}`;

export const PORTS = ["Aden", "Bergen", "Cork", "Durban", "Genoa", "Kobe", "Lagos", "Oslo", "Perth", "Riga"];
export const BERTHS = Array.from({ length: 300 }, (_, at) => `Berth ${at + 1}`);
export const asOptions = (labels) => labels.map((label) => ({ label, value: label.toLowerCase().replace(" ", "-") }));

export async function show(title, Page, initial) {
  const stored = (await (await fetch(address)).json()) ?? initial;
  function Frame() {
    const [value, setValue] = useState(stored);
    const [status, setStatus] = useState("");
    const set = (change) => setValue((before) => ({ ...before, ...change }));
    async function save() {
      const answer = await fetch(address, { method: "PUT", body: JSON.stringify(value) });
      setStatus(answer.ok ? "Saved" : "Not saved");
    }
    return (
      <main style={{ display: "grid", gap: 16, width: 640, margin: 24, fontFamily: "sans-serif" }}>
        <h1>{title}</h1>
        <Page value={value} set={set} />
        <button onClick={save}>Save</button>
        <p role="status">{status}</p>
      </main>
    );
  }
  createRoot(document.getElementById("root")).render(<Frame />);
}
