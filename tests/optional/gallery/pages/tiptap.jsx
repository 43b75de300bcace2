import { EditorContent, useEditor } from "@tiptap/react";
import StarterKit from "@tiptap/starter-kit";
import { show } from "../kit.jsx";

show("Logbook", ({ value, set }) => {
  const editor = useEditor({
    extensions: [StarterKit],
    content: value.html,
    editorProps: { attributes: { "aria-label": "Entry", style: "border: 1px solid; padding: 8px" } },
    onUpdate: () => set({ html: editor.getHTML() }),
  });
  return (
    <>
      <button onClick={() => editor.chain().focus().toggleBold().run()}>Bold</button>
      <EditorContent editor={editor} />
    </>
  );
}, { html: "<p>Calm seas.</p><p>Nothing to report.</p>" });
