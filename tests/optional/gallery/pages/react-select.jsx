import Select from "react-select";
import { BERTHS, PORTS, asOptions, show } from "../kit.jsx";

show("Route", ({ value, set }) => (
  <>
    <label htmlFor="berth">Berth</label>
    <Select inputId="berth" options={asOptions(BERTHS)} value={value.berth && asOptions([value.berth])} onChange={({ label }) => set({ berth: label })} />
    <label htmlFor="ports">Ports</label>
    <Select inputId="ports" isMulti options={asOptions(PORTS)} value={asOptions(value.ports)} onChange={(chosen) => set({ ports: chosen.map(({ label }) => label) })} />
    <label htmlFor="tide">Tide</label>
    <Select inputId="tide" isSearchable={false} options={asOptions(["High", "Low"])} value={asOptions([value.tide])} onChange={({ label }) => set({ tide: label })} />
  </>
), { berth: null, ports: ["Aden"], tide: "High" });
