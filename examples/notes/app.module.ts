import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Module } from 'ferrule';
import { NOTES_DIR } from './note-store.js';
import { Notes } from './notes.js';

/** Notes in the folder that `NOTES_DIR` names, or in `~/notes`. */
@Module({
  name: 'notes',
  version: '1.0.0',
  instructions: "The user's own Markdown notes. Search before you write, and read a note before you replace it.",
  providers: [
    Notes,
    { provide: NOTES_DIR, useFactory: () => resolve(process.env.NOTES_DIR || join(homedir(), 'notes')) },
  ],
})
export class AppModule {}
