import "@xyflow/react/dist/style.css";
import "./shell/shell.css";
import "./canvas/canvas.css";
import "./settings/settings.css";
import "./results/results.css";

import { createRoot } from "react-dom/client";

import { Shell } from "./shell/Shell";
import { start } from "./store";

createRoot(document.getElementById("designer") as HTMLElement).render(<Shell />);
start();
