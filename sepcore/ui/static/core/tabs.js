/**
 * Go to one of Gradio's tabs, by its `elem_id` in page.py. The focus goes along, as its old place is hidden.
 * @param {string} name
 */
export function showTab(name) {
  const tab = document.getElementById(`${name}-button`);
  tab.click();
  tab.focus({ preventScroll: true });
  scrollTo({ top: 0 });
}

/**
 * Open one of the tabs under the player, and bring it into view.
 * @param {string} name
 */
export function showTool(name) {
  const tab = document.getElementById(`${name}-button`);
  tab.click();
  tab.focus({ preventScroll: true });
  requestAnimationFrame(() => document.getElementById("tools").scrollIntoView({ block: "nearest" }));
}
