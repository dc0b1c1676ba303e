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
