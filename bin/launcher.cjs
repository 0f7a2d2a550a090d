#!/usr/bin/env node
// Starts the command line from the bytecode that the build saved. Another Node compiles as usual.
// It is CommonJS, since Node takes a while to set up its loader of modules.
const { readFileSync, statSync } = require('node:fs');
const { availableParallelism } = require('node:os');
const { Script } = require('node:vm');

/** Before its first TLS call Node 20 parses all its root certificates, whatever the CA. Another core can do that meanwhile. */
function parseRootCertificates() {
  const { Worker } = require('node:worker_threads');
  const options = { eval: true, env: {}, execArgv: [], stdout: true, stderr: true };
  // As tls.createSecureContext() does, which would first have to load. Should it fail, the first call parses them.
  const parse =
    "const c = new (process.binding('crypto').SecureContext)(); c.init(undefined, 0, 0); c.addRootCerts()";
  new Worker(parse, options).on('error', () => undefined).unref();
}

/** V8 checks only its own version, and crashes on what another build of Node saved. So the file's name says whose it is. */
function savedBytecode() {
  try {
    const builder = `${process.version}-${process.arch}-${statSync(process.execPath).size}`;
    return readFileSync(`${__dirname}/command.cjs.${builder}.bytecode`);
  } catch {
    return undefined;
  }
}

// With extra certificates, Node has parsed them all by now.
const isSlowToConnect = process.version.startsWith('v20.') && !process.env.NODE_EXTRA_CA_CERTS;
const mayStartThread = process.permission?.has('worker') ?? true;
if (isSlowToConnect && mayStartThread && process.argv.includes('serve') && availableParallelism() > 1)
  parseRootCertificates();

const filename = `${__dirname}/command.cjs`;
const cachedData = savedBytecode();
// The build has checked that it is ASCII, which this way is neither decoded nor copied to the heap.
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
script.runInThisContext()(require, {});
