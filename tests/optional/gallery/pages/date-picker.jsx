import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { DatePicker } from "@mui/x-date-pickers/DatePicker";
import { LocalizationProvider } from "@mui/x-date-pickers/LocalizationProvider";
import dayjs from "dayjs";
import { show } from "../kit.jsx";

show("Permit", ({ value, set }) => (
  <LocalizationProvider dateAdapter={AdapterDayjs}>
    {["Starts", "Expires"].map((label) => (
      <DatePicker key={label} label={label} defaultValue={dayjs(value[label])} onChange={(day) => set({ [label]: day?.format("YYYY-MM-DD") ?? null })} />
    ))}
  </LocalizationProvider>
), { Starts: "2030-03-04", Expires: "2030-04-05" });
