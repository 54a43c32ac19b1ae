import { unpack } from "./packing";

const textContent = await unpack(document.getElementById("packed") as Element);
document.body.append(Object.assign(document.createElement("script"), { type: "module", textContent }));
