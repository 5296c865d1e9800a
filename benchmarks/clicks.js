// Click, then wait for the frame after each watched value has changed. The pause lets earlier work finish.
async ([buttons, watched, count]) => {
  const read = ([selector, name]) => {
    const node = document.querySelector(selector);
    return name ? node?.getAttribute(name) : node?.textContent;
  };
  const frame = () =>
    new Promise((done) =>
      requestAnimationFrame(() => {
        const c = new MessageChannel();
        c.port1.onmessage = done;
        c.port2.postMessage(0);
      }),
    );
  const changed = (what, before) =>
    new Promise((done, fail) => {
      setTimeout(() => fail(new Error(`${what[0]} did not change`)), 20000);
      const observer = new MutationObserver(() => {
        if (read(what) && read(what) !== before) {
          observer.disconnect();
          done();
        }
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
    });
  const times = [];
  for (let n = 0; n < count + 4; n++) {
    const start = performance.now();
    const waits = watched.map((what) =>
      changed(what, read(what))
        .then(frame)
        .then(() => performance.now() - start),
    );
    document.querySelector(buttons[n % buttons.length]).click();
    times.push(await Promise.all(waits));
    // A fixed pause would put every click at the same moment of a frame, and round each time up to whole frames.
    await new Promise((done) => setTimeout(done, 200 + ((7 * n) % 17)));
  }
  return times.slice(4);
};
