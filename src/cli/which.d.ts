declare module 'which' {
  const which: { sync(name: string, how: { nothrow: true; path?: string }): string | null };
  export default which;
}
