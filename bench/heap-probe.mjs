// Imported into a server with --expose-gc: on SIGUSR2 it reports the heap that is still reachable.
process.on('SIGUSR2', () => {
  globalThis.gc();
  process.stderr.write(`live heap ${process.memoryUsage().heapUsed}\n`);
});
