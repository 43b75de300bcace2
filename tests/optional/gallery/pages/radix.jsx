import { Checkbox, ContextMenu, Select, Slider } from "radix-ui";
import { BERTHS, show } from "../kit.jsx";

const popup = { background: "white", border: "1px solid", maxHeight: 240, padding: 4 };

function Paper({ name, archive }) {
  return (
    <ContextMenu.Root>
      <ContextMenu.Trigger asChild><li>{name}</li></ContextMenu.Trigger>
      <ContextMenu.Portal>
        <ContextMenu.Content style={popup}><ContextMenu.Item onSelect={archive}>Archive</ContextMenu.Item></ContextMenu.Content>
      </ContextMenu.Portal>
    </ContextMenu.Root>
  );
}

show("Harbour office", ({ value, set }) => (
  <>
    <label htmlFor="berth">Berth</label>
    <Select.Root value={value.berth} onValueChange={(berth) => set({ berth })}>
      <Select.Trigger id="berth"><Select.Value placeholder="Choose" /></Select.Trigger>
      <Select.Portal>
        <Select.Content position="popper" style={popup}>
          <Select.Viewport>
            {BERTHS.slice(0, 80).map((berth) => <Select.Item key={berth} value={berth}><Select.ItemText>{berth}</Select.ItemText></Select.Item>)}
          </Select.Viewport>
        </Select.Content>
      </Select.Portal>
    </Select.Root>
    <div>
      <Checkbox.Root id="tug" style={{ width: 24, height: 24 }} checked={value.tug} onCheckedChange={(tug) => set({ tug })}><Checkbox.Indicator>✓</Checkbox.Indicator></Checkbox.Root>
      <label htmlFor="tug">Needs a tug</label>
    </div>
    <Slider.Root max={20} value={[value.nights]} onValueChange={([nights]) => set({ nights })} style={{ position: "relative", display: "flex", height: 20 }}>
      <Slider.Track style={{ flexGrow: 1, background: "silver" }} />
      <Slider.Thumb aria-label="Nights" style={{ display: "block", width: 20, height: 20, background: "navy" }} />
    </Slider.Root>
    <ul aria-label="Papers">
      {value.papers.map((name) => <Paper key={name} name={name} archive={() => set({ papers: value.papers.filter((other) => other !== name) })} />)}
    </ul>
  </>
), { berth: "", tug: false, nights: 1, papers: ["manifest.txt", "permit.txt"] });
