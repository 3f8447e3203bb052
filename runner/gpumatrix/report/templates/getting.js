// ---- The ways to get a stack: as a folder for Docker, or through gpumatrix

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

function patchNote(entry) {
  if (!entry.patchedFrom) return null;
  return element("p", { class: "patched" }, element("code", {}, "-patched"), ` is ${entry.fork ? `${entry.fork}, the fork that PyMC3 needs: ` : ""}release ${entry.patchedFrom}'s own source with gpumatrix's patches for later CUDA, cuDNN and cards. pip does not have it; the commands below apply them.`);
}

function withDocker(entry, [path, isAsMeasured]) {
  const file = `${entry.cell}.tar.gz`;
  const isServed = location.protocol.startsWith("http");
  const commands = [
    isServed ? `curl -fL ${quoted(new URL(path, location.href).href)} | tar -xz` : `tar -xzf ${file}`,
    `docker build -t theano ${entry.cell}`,
    'docker run --rm -it --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/work" -e USER -e HOME=/work theano python your_script.py',
  ];
  return element(
    "div",
    { class: "with-docker" },
    element("p", {}, element("b", {}, "With Docker alone. "), element("a", { href: path, download: file }, "Download its folder"), ": the Dockerfile and all that it needs. It runs on x86-64 Linux with the NVIDIA Container Toolkit, in the folder of your script."),
    !isAsMeasured && element("p", { class: "caution" }, "The folder's packages or patches differ from those that were measured."),
    commandBlock(commands, "the Docker commands"),
  );
}

/** None on a page that is only for the one who made it. */
function installCommands() {
  if (!data.wheel) return [];
  const source = data.repository ? `git+${data.repository}` : new URL(data.wheel, location.href).href;
  return [`python3 -m venv gpumatrix-venv && . gpumatrix-venv/bin/activate && pip install ${quoted(source)}`];
}

function withGpumatrix(entry) {
  const { repository } = data;
  const commands = [
    ...installCommands(),
    `gpumatrix shell ${quoted(entry.cell)} -- python your_script.py`,
    `gpumatrix render --cell ${quoted(entry.cell)} --out stack`,
  ];
  const project = repository ? element("a", { href: repository }, "gpumatrix") : "gpumatrix";
  return element(
    "div",
    { class: "with-gpumatrix" },
    element("p", {}, element("b", {}, "With ", project, ". "), "It needs x86-64 Linux and Python 3.10 to 3.14, and no Docker. ", element("code", {}, "shell"), " runs a command in the stack, and ", element("code", {}, "render"), " writes its folder."),
    commandBlock(commands, "the gpumatrix commands"),
  );
}

function waysToGet(entry) {
  if (!entry.versions) return [];
  const folder = data.pool[entry.folder];
  return [
    patchNote(entry),
    element("div", { class: "ways" }, withGpumatrix(entry), folder && withDocker(entry, folder)),
    !folder && element("p", { class: "soft" }, entry.date ? "This site has no folder for it, since it was measured with locks or overrides of its own. Pass its matrix with -f." : "This site has no folder for it. gpumatrix render locks its packages and writes one."),
  ];
}
