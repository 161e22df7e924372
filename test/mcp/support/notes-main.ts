import { createServer, Module } from 'ferrule';
import { Notes } from './notes.js';

@Module({ name: 'notes', version: '1.2.3', instructions: 'Keeps notes.', providers: [Notes] })
class NotesModule {}

await createServer(NotesModule).listen();
