"""A keystroke in a long report beside a click, each to the redrawn result: python -m benchmarks.keystroke"""

import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import compare
from benchmarks.reader import CLICKS, open_tab, toggle_times
from tests.support.films import write
from tests.support.servers import launched

_CHARACTERS = 2000
_REPORT = (
    "The cardiac silhouette is mildly enlarged, unchanged from the prior study. The aorta is tortuous and calcified. "
    "There are streaky opacities at the left lung base, which may represent atelectasis or scarring. There is a 6 mm "
    "nodule in the right upper lobe. No focal consolidation or pneumothorax. Right internal jugular catheter with its "
    "tip in the superior vena cava. Old healed fractures of the left 5th and 6th ribs. Degenerative changes of the "
    "thoracic spine. The visualized upper abdomen is unremarkable. "
)
# Hidden buttons that add or take away a last word, so that both are timed by the same script.
# The count makes each text new to the server's cache.
_KEYS = """(report) => {
  const box = document.querySelector("#findings");
  let count = 0;
  for (const [id, words] of [["key-on", "Small effusion"], ["key-off", "Small"]]) {
    const button = Object.assign(document.createElement("button"), { id, hidden: true });
    button.onclick = () => {
      box.value = `${report}${" ".repeat(++count)}${words}`;
      box.dispatchEvent(new Event("input"));
    };
    document.body.append(button);
  }
}"""


def main() -> None:
    report = textwrap.shorten(_REPORT * 5, _CHARACTERS, placeholder="").rpartition(". ")[0] + "."
    with (
        TemporaryDirectory() as folder,
        launched(write(Path(folder) / "a.dcm"), "--data-dir", Path(folder) / "data") as url,
        open_tab(url) as tab,
    ):
        tab.evaluate(_KEYS, report)
        watched = [["[data-diagnosis=effusion]", "data-probability"]]
        clicks, keys = [], []
        for _ in range(3):  # in turns, so that a busy machine slows both alike
            clicks += [times[0] for times in toggle_times(tab, "pleural_fluid", "effusion", 20)]
            tab.locator("#reset").click()
            keys += [times[0] for times in tab.evaluate(CLICKS, [["#key-on", "#key-off"], watched, 20])]
            tab.locator("#findings").fill("")
            tab.wait_for_timeout(500)
    compare(f"Keystroke in {len(report):,} characters", np.median(keys), "Click, in an empty report", np.median(clicks))


if __name__ == "__main__":
    main()
