import * as monaco from "monaco-editor";
import { useEffect, useRef } from "react";
import { show } from "../kit.jsx";

// No language service is needed, so the worker is empty.
self.MonacoEnvironment = { getWorker: () => new Worker(URL.createObjectURL(new Blob([""]))) };

show("Cargo query", ({ value, set }) => {
  const holder = useRef();
  useEffect(() => {
    const editor = monaco.editor.create(holder.current, { value: value.code, language: "sql", ariaLabel: "Query" });
    editor.onDidChangeModelContent(() => set({ code: editor.getValue() }));
  }, []);
  return <div ref={holder} style={{ height: 200 }} />;
}, { code: "select 1\nfrom ships" });
