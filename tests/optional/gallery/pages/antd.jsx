import { DatePicker, Form, InputNumber, Select } from "antd";
import dayjs from "dayjs";
import { BERTHS, PORTS, asOptions, show } from "../kit.jsx";

const Field = ({ label, children }) => <Form.Item label={label} htmlFor={label}>{children}</Form.Item>;

show("Booking", ({ value, set }) => (
  <Form layout="vertical">
    <Field label="Berth"><Select id="Berth" placeholder="Choose" options={asOptions(BERTHS)} value={value.berth} onChange={(berth) => set({ berth })} /></Field>
    <Field label="Ports"><Select id="Ports" mode="multiple" options={asOptions(PORTS)} value={value.ports} onChange={(ports) => set({ ports })} /></Field>
    <Field label="Crew"><InputNumber id="Crew" min={1} max={40} value={value.crew} onChange={(crew) => set({ crew })} /></Field>
    <Field label="Sails"><DatePicker id="Sails" value={value.sails && dayjs(value.sails)} onChange={(_, sails) => set({ sails })} /></Field>
  </Form>
), { berth: null, ports: ["aden"], crew: 1, sails: null });
