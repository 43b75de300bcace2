import Chart from "chart.js/auto";
import { useEffect, useRef } from "react";
import { PORTS, show } from "../kit.jsx";

show("Tonnage", ({ value, set }) => {
  const canvas = useRef();
  useEffect(() => {
    new Chart(canvas.current, {
      type: "bar",
      data: { labels: PORTS.slice(0, 4), datasets: [{ label: "Tonnes", data: [40, 65, 90, 55] }] },
      options: { onClick: (_, [bar]) => bar && set({ port: PORTS[bar.index] }) },
    });
  }, []);
  return (
    <>
      <div><canvas ref={canvas} role="img" aria-label="Tonnes by port" /></div>
      <p>Chosen port: {value.port ?? "none"}</p>
    </>
  );
}, { port: null });
