"""One addition to Prefect's page, so that a run's log is whole without a reload."""

from pathlib import Path

# The UI polls a log only while it sees the run running, so it misses the last lines, or all of a
# quick run's. It does change its icon with the run's state, and it reloads its data whenever its
# tab comes back into view.
_SCRIPT = """<script>
{
  const reload = () => window.dispatchEvent(new Event("visibilitychange"));
  const soonAndLater = () => [0, 3000].forEach((delay) => setTimeout(reload, delay));
  const icons = { subtree: true, attributeFilter: ["href"] };
  new MutationObserver(soonAndLater).observe(document.head, icons);
}
</script>
"""


def keep_logs_fresh(unpacked_ui: Path) -> None:
    """`unpacked_ui` is the folder in Prefect's home that its server has copied the UI to."""
    index = unpacked_ui / "v2" / "index.html"
    if index.exists() and _SCRIPT not in (page := index.read_text(encoding="utf-8")):
        index.write_text(page.replace("</body>", f"{_SCRIPT}</body>"), encoding="utf-8")
