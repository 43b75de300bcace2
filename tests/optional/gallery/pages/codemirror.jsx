import { EditorView, basicSetup } from "codemirror";
import { useEffect, useRef } from "react";
import { show } from "../kit.jsx";

show("Tide script", ({ value, set }) => {
  const holder = useRef();
  useEffect(() => {
    const reports = EditorView.updateListener.of(({ state }) => set({ code: state.doc.toString() }));
    new EditorView({ parent: holder.current, doc: value.code, extensions: [basicSetup, reports, EditorView.contentAttributes.of({ "aria-label": "Script" })] });
  }, []);
  return <div ref={holder} />;
}, { code: "depth = 1\nprint(depth)" });
