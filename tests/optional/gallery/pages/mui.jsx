import { Autocomplete, FormControlLabel, MenuItem, Slider, Switch, TextField } from "@mui/material";
import { BERTHS, PORTS, show } from "../kit.jsx";

const items = (labels) => labels.map((label) => <MenuItem key={label} value={label}>{label}</MenuItem>);

show("Voyage", ({ value, set }) => (
  <>
    <TextField select label="Vessel" value={value.vessel} onChange={(event) => set({ vessel: event.target.value })}>
      {items(["Barge", "Ferry", "Tanker"])}
    </TextField>
    <TextField select label="Cargo" slotProps={{ select: { multiple: true } }} value={value.cargo} onChange={(event) => set({ cargo: event.target.value })}>
      {items(["Coal", "Grain", "Salt", "Timber"])}
    </TextField>
    <Autocomplete options={BERTHS} value={value.berth} onChange={(_, berth) => set({ berth })} renderInput={(field) => <TextField {...field} label="Berth" />} />
    <Autocomplete multiple options={PORTS} value={value.ports} onChange={(_, ports) => set({ ports })} renderInput={(field) => <TextField {...field} label="Ports" />} />
    <Slider aria-label="Speed" max={30} value={value.speed} onChange={(_, speed) => set({ speed })} />
    <FormControlLabel label="Insured" control={<Switch checked={value.insured} onChange={(_, insured) => set({ insured })} />} />
  </>
), { vessel: "Barge", cargo: ["Coal"], berth: null, ports: ["Aden"], speed: 5, insured: false });
