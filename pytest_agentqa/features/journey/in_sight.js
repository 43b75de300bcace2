// Whether a control under the pointer can be seen, once any fade has ended.
async (id) => {
  const element = window[Symbol.for("agentqa")].element(id);
  // These are often transparent over a drawing of themselves.
  if (element.matches("select, [type=checkbox], [type=radio], [type=file]")) return true;
  for (let frames = 0; frames < 30; frames++) {
    if (element.checkVisibility({ opacityProperty: true })) return true;
    await new Promise(requestAnimationFrame);
  }
  return false;
}
