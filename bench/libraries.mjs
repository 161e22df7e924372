// Imported into the floor when the start is timed: what every ferrule app loads before any code of ours runs.
import 'class-transformer';
import 'class-validator';
import 'reflect-metadata';
import 'typedi';
