import { AllCommunityModule, ModuleRegistry, createGrid } from "ag-grid-community";
import { useEffect, useRef } from "react";
import { show } from "../kit.jsx";

ModuleRegistry.registerModules([AllCommunityModule]);
const weeks = Array.from({ length: 10 }, (_, at) => ({ headerName: `Week ${at + 1}`, valueGetter: () => "ashore" }));

show("Crew", ({ value, set }) => {
  const holder = useRef();
  useEffect(() => {
    const wages = { ...value.wages };
    const rows = Array.from({ length: 120 }, (_, at) => `Sailor ${at + 1}`).map((name) => ({ name, wage: wages[name] ?? 100 }));
    createGrid(holder.current, {
      rowData: rows,
      columnDefs: [{ field: "name", pinned: "left" }, ...weeks, { field: "wage", editable: true }],
      stopEditingWhenCellsLoseFocus: true,
      onCellValueChanged: ({ data }) => set({ wages: Object.assign(wages, { [data.name]: data.wage }) }),
    });
  }, []);
  return <div ref={holder} style={{ height: 400 }} />;
}, { wages: {} });
