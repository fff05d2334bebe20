// Runs the engine. The first message is its module, and each later one is a request.
import { Engine, initSync } from "capsule-engine";

/** @type {Engine} */
let engine;

onmessage = ({ data }) => {
  if (data instanceof WebAssembly.Module) {
    initSync({ module: data });
    engine = new Engine();
  } else {
    const reply = engine.answer(data, (checked, found) => postMessage([checked, found]));
    postMessage(reply, [reply.buffer]);
  }
};
onmessageerror = () => {
  throw new Error("A message from the page could not be read.");
};
