// In a file of their own, since compilers disagree most about imported types.
import { IsInt, IsString, Min } from 'class-validator';

export enum Colour {
  red = 'red',
  green = 'green',
}

export enum Level {
  low,
  high,
}

export type Sku = string;

export class Item {
  @IsString() sku!: Sku;
  @IsInt() @Min(1) quantity: number = 1;
}
